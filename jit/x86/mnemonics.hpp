#pragma once

#include <array>
#include <cstdint>

// Every vector instruction that kernels use: X(our name, xbyak's name, form, broadcast bytes, commutes).
// A form lists the operands: D is the destination, A and C are registers, B is a register or memory,
// R is a B that must be a register, M is memory, K is a mask register and I an immediate.
// "Broadcast bytes" is the element that EVEX can broadcast from memory as B, or 0.
// clang-format off
#define SHAPEJIT_PS_PD(X, name, form, commutes) \
  X(name##ps, name##ps, form, 4, commutes) X(name##pd, name##pd, form, 8, commutes)
#define SHAPEJIT_D_Q(X, name, form, commutes) \
  X(name##d, name##d, form, 4, commutes) X(name##q, name##q, form, 8, commutes)
#define SHAPEJIT_B_W(X, name, commutes) X(name##b, name##b, DAB, 0, commutes) X(name##w, name##w, DAB, 0, commutes)
#define SHAPEJIT_PLAIN(X, name, form) X(name, name, form, 0, false)
#define SHAPEJIT_WORD_SHIFT(X, name) \
  SHAPEJIT_PLAIN(X, name##w, DRI) X(name##w_by_one_count, name##w, DAB, 0, false) SHAPEJIT_PLAIN(X, name##vw, DAB)
#define SHAPEJIT_FMA(X, name) \
  SHAPEJIT_PS_PD(X, name##132, DAB, false) SHAPEJIT_PS_PD(X, name##213, DAB, false) SHAPEJIT_PS_PD(X, name##231, DAB, true)

#define SHAPEJIT_MNEMONICS(X) \
  SHAPEJIT_FMA(X, vfmadd) SHAPEJIT_FMA(X, vfmsub) SHAPEJIT_FMA(X, vfnmadd) \
  SHAPEJIT_PS_PD(X, vadd, DAB, true) SHAPEJIT_PS_PD(X, vsub, DAB, false) SHAPEJIT_PS_PD(X, vmul, DAB, true) \
  SHAPEJIT_PS_PD(X, vdiv, DAB, false) SHAPEJIT_PS_PD(X, vmin, DAB, false) SHAPEJIT_PS_PD(X, vmax, DAB, false) \
  SHAPEJIT_PS_PD(X, vsqrt, DB, false) SHAPEJIT_PS_PD(X, vround, DBI, false) SHAPEJIT_PS_PD(X, vrndscale, DBI, false) \
  SHAPEJIT_PS_PD(X, vand, DAB, true) SHAPEJIT_PS_PD(X, vor, DAB, true) SHAPEJIT_PS_PD(X, vxor, DAB, true) \
  SHAPEJIT_PS_PD(X, vandn, DAB, false) SHAPEJIT_PS_PD(X, vscalef, DAB, false) SHAPEJIT_PS_PD(X, vgetexp, DB, false) \
  SHAPEJIT_PS_PD(X, vgetmant, DBI, false) SHAPEJIT_PS_PD(X, vrcp14, DB, false) SHAPEJIT_PS_PD(X, vrsqrt14, DB, false) \
  SHAPEJIT_PS_PD(X, vcmp, DABI, false) SHAPEJIT_PS_PD(X, vblendv, DABC, false) SHAPEJIT_PS_PD(X, vblendm, DAB, false) \
  SHAPEJIT_PS_PD(X, vunpckl, DAB, false) SHAPEJIT_PS_PD(X, vunpckh, DAB, false) SHAPEJIT_PS_PD(X, vperm, DAB, false) \
  SHAPEJIT_PS_PD(X, vpermi2, DAB, false) X(vcmpps_k, vcmpps, KABI, 4, false) X(vcmppd_k, vcmppd, KABI, 8, false) \
  SHAPEJIT_D_Q(X, vpadd, DAB, true) SHAPEJIT_D_Q(X, vpsub, DAB, false) SHAPEJIT_D_Q(X, vpmull, DAB, true) \
  SHAPEJIT_D_Q(X, vpmins, DAB, true) SHAPEJIT_D_Q(X, vpmaxs, DAB, true) SHAPEJIT_D_Q(X, vpsllv, DAB, false) \
  SHAPEJIT_D_Q(X, vpsrlv, DAB, false) SHAPEJIT_D_Q(X, vpsrav, DAB, false) SHAPEJIT_D_Q(X, vpsll, DRI, false) \
  SHAPEJIT_D_Q(X, vpsrl, DRI, false) SHAPEJIT_D_Q(X, vpsra, DRI, false) SHAPEJIT_D_Q(X, vpcmpeq, DAB, true) \
  SHAPEJIT_D_Q(X, vpcmpgt, DAB, false) SHAPEJIT_D_Q(X, vpcmp, KABI, false) SHAPEJIT_D_Q(X, vptestm, KAB, true) \
  SHAPEJIT_D_Q(X, vpternlog, DABI, false) \
  X(vgatherdps, vgatherdps, Gather, 0, false) X(vgatherqpd, vgatherqpd, Gather, 0, false) \
  X(vpmuludq, vpmuludq, DAB, 8, true) X(vdpbf16ps, vdpbf16ps, DAB, 4, true) \
  X(vpdpbusd, vpdpbusd, DAB, 4, false) X(vpdpbusd_vex, vpdpbusd_vex, DAB, 0, false) \
  SHAPEJIT_PLAIN(X, vpmaddubsw, DAB) X(vpmaddwd, vpmaddwd, DAB, 0, true) \
  SHAPEJIT_PLAIN(X, vcvtdq2ps, DB) SHAPEJIT_PLAIN(X, vcvtdq2pd, DB) SHAPEJIT_PLAIN(X, vcvtqq2ps, DR) \
  SHAPEJIT_PLAIN(X, vcvtqq2pd, DB) SHAPEJIT_PLAIN(X, vcvttps2dq, DB) SHAPEJIT_PLAIN(X, vcvttpd2dq, DR) \
  SHAPEJIT_PLAIN(X, vcvttps2qq, DB) SHAPEJIT_PLAIN(X, vcvttpd2qq, DB) SHAPEJIT_PLAIN(X, vcvtps2pd, DB) \
  SHAPEJIT_PLAIN(X, vcvtpd2ps, DR) SHAPEJIT_PLAIN(X, vcvtph2ps, DB) SHAPEJIT_PLAIN(X, vcvtps2ph, DRI) \
  SHAPEJIT_PLAIN(X, vpmovzxbd, DB) SHAPEJIT_PLAIN(X, vpmovsxbd, DB) SHAPEJIT_PLAIN(X, vpmovzxwd, DB) \
  SHAPEJIT_PLAIN(X, vpmovsxwd, DB) SHAPEJIT_PLAIN(X, vpmovsxdq, DB) SHAPEJIT_PLAIN(X, vpmovdb, DR) \
  SHAPEJIT_PLAIN(X, vpmovdw, DR) SHAPEJIT_PLAIN(X, vpmovqd, DR) \
  SHAPEJIT_B_W(X, vpadd, true) SHAPEJIT_B_W(X, vpsub, false) SHAPEJIT_B_W(X, vpmins, true) \
  SHAPEJIT_B_W(X, vpmaxs, true) SHAPEJIT_B_W(X, vpminu, true) SHAPEJIT_B_W(X, vpmaxu, true) \
  SHAPEJIT_PLAIN(X, vpunpcklbw, DAB) SHAPEJIT_PLAIN(X, vpunpcklwd, DAB) SHAPEJIT_PLAIN(X, vpunpckhbw, DAB) \
  SHAPEJIT_PLAIN(X, vpunpckhwd, DAB) X(vpmullw, vpmullw, DAB, 0, true) X(vpmulhuw, vpmulhuw, DAB, 0, true) \
  SHAPEJIT_WORD_SHIFT(X, vpsll) SHAPEJIT_WORD_SHIFT(X, vpsrl) SHAPEJIT_WORD_SHIFT(X, vpsra) \
  SHAPEJIT_PLAIN(X, vpmovzxbw, DB) SHAPEJIT_PLAIN(X, vpmovsxbw, DB) SHAPEJIT_PLAIN(X, vpmovwb, DR) \
  SHAPEJIT_PLAIN(X, vpackuswb, DAB) SHAPEJIT_PLAIN(X, vpackusdw, DAB) SHAPEJIT_PLAIN(X, vpacksswb, DAB) \
  SHAPEJIT_PLAIN(X, vpackssdw, DAB) SHAPEJIT_PLAIN(X, vpsignd, DAB) \
  SHAPEJIT_PLAIN(X, vshufps, DABI) SHAPEJIT_PLAIN(X, vblendps, DABI) SHAPEJIT_PLAIN(X, vpermilps, DBI) \
  SHAPEJIT_PLAIN(X, vpshufb, DAB) SHAPEJIT_PLAIN(X, vpermq, DBI) SHAPEJIT_PLAIN(X, vpsrldq, DRI) \
  SHAPEJIT_PLAIN(X, vperm2f128, DABI) SHAPEJIT_PLAIN(X, vshuff32x4, DABI) \
  SHAPEJIT_PLAIN(X, vinsertf128, DABI) SHAPEJIT_PLAIN(X, vinsertf32x4, DABI) SHAPEJIT_PLAIN(X, vinsertf32x8, DABI) \
  SHAPEJIT_PLAIN(X, vextractf128, DRI) SHAPEJIT_PLAIN(X, vextractf32x4, DRI) SHAPEJIT_PLAIN(X, vextractf32x8, DRI) \
  SHAPEJIT_PLAIN(X, vmovaps, DR) SHAPEJIT_PLAIN(X, vmovups, DB) SHAPEJIT_PLAIN(X, vmovdqu8, DB) \
  SHAPEJIT_PLAIN(X, vmovss, DM) SHAPEJIT_PLAIN(X, vmovsd, DM) SHAPEJIT_PLAIN(X, vmaskmovps, DAM) \
  SHAPEJIT_PLAIN(X, vbroadcastss, DM) SHAPEJIT_PLAIN(X, vbroadcastsd, DM) SHAPEJIT_PLAIN(X, vmovddup, DM) \
  SHAPEJIT_PLAIN(X, vpbroadcastb, DM) SHAPEJIT_PLAIN(X, vpbroadcastw, DM) SHAPEJIT_PLAIN(X, vbroadcastf128, DM) \
  SHAPEJIT_PLAIN(X, vbroadcastf32x4, DM) SHAPEJIT_PLAIN(X, vbroadcastf32x8, DM) \
  SHAPEJIT_PLAIN(X, vpinsrb, DABI) SHAPEJIT_PLAIN(X, vpinsrw, DABI) SHAPEJIT_PLAIN(X, vpinsrd, DABI) \
  SHAPEJIT_PLAIN(X, vpinsrq, DABI) \
  X(vmovups_store, vmovups, MA, 0, false) X(vmovdqu8_store, vmovdqu8, MA, 0, false) SHAPEJIT_PLAIN(X, vmovntps, MA) \
  X(vmovss_store, vmovss, MA, 0, false) X(vmovsd_store, vmovsd, MA, 0, false) SHAPEJIT_PLAIN(X, vmovhps, MA) \
  SHAPEJIT_PLAIN(X, vpextrb, MAI) SHAPEJIT_PLAIN(X, vpextrw, MAI) SHAPEJIT_PLAIN(X, vpextrd, MAI) \
  X(vextractf128_store, vextractf128, MAI, 0, false) X(vextractf32x4_store, vextractf32x4, MAI, 0, false) \
  SHAPEJIT_PLAIN(X, kandw, KKK) SHAPEJIT_PLAIN(X, kandnw, KKK) SHAPEJIT_PLAIN(X, korw, KKK) SHAPEJIT_PLAIN(X, kxorw, KKK) \
  SHAPEJIT_PLAIN(X, kmovq, KM) X(kmovq_store, kmovq, MK, 0, false) \
  SHAPEJIT_PLAIN(X, prefetcht0, M) SHAPEJIT_PLAIN(X, prefetcht1, M)
// clang-format on

namespace shapejit::x86 {

enum class Form : std::uint8_t {
  kDB,
  kDR,
  kDM,
  kDBI,
  kDRI,
  kDAB,
  kDAM,
  kDABI,
  kDABC,
  kKAB,
  kKABI,
  kKKK,
  kKM,
  kMA,
  kMAI,
  kMK,
  kM,
  kGather,
  kControl,
};

enum class Mnemonic : std::uint8_t {
#define SHAPEJIT_NAME(name, ...) name,
  SHAPEJIT_MNEMONICS(SHAPEJIT_NAME)  // NOLINT(readability-identifier-naming): as in the manual
#undef SHAPEJIT_NAME
  // What is not one vector instruction. Listing says what each means.
  kClear,
  kAddOffset,
  kCopyGpr,
  kClearGpr,
  kLoadInteger,
  kTakeLowHalf,
  kStoreInteger,
  kNoteLanes,
  kMaskOfCount,
  kSpreadAddress,
  kLoopBegin,
  kLoopEnd,
  kPerLane,
  kFence,
  kCallPath,
  kReturn,
  kPathBegin,
  kPathEnd,
};

struct Traits {
  Form form = Form::kControl;
  std::uint8_t broadcast_bytes = 0;
  bool commutes = false;

  bool reads_memory() const {
    return form == Form::kDB || form == Form::kDBI || form == Form::kDAB || form == Form::kDABI ||
           form == Form::kDABC || form == Form::kKAB || form == Form::kKABI;
  }
  bool stores() const { return form == Form::kMA || form == Form::kMAI || form == Form::kMK; }
};

inline constexpr std::array<Traits, static_cast<std::size_t>(Mnemonic::kPathEnd) + 1> kTraits{{
#define SHAPEJIT_TRAITS(name, xbyak_name, form, broadcast_bytes, commutes) \
  {Form::k##form, broadcast_bytes, commutes},
    SHAPEJIT_MNEMONICS(SHAPEJIT_TRAITS)
#undef SHAPEJIT_TRAITS
}};

constexpr const Traits& traits_of(Mnemonic mnemonic) { return kTraits[static_cast<std::size_t>(mnemonic)]; }

// The table puts each 64-bit instruction right after its 32-bit twin, and each 16-bit one after its 8-bit
// twin.
constexpr Mnemonic sized(Mnemonic narrow, bool wide) {
  return static_cast<Mnemonic>(static_cast<int>(narrow) + (wide ? 1 : 0));
}

constexpr bool is_fma(Mnemonic mnemonic) { return mnemonic <= Mnemonic::vfnmadd231pd; }
constexpr Mnemonic fma_213(Mnemonic fma_231) { return static_cast<Mnemonic>(static_cast<int>(fma_231) - 2); }
constexpr Mnemonic fma_132(Mnemonic fma_231) { return static_cast<Mnemonic>(static_cast<int>(fma_231) - 4); }

}  // namespace shapejit::x86
