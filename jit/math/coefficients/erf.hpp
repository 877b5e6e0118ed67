// Written by generate.sh from erf.sollya. Each error is that of the approximation in exact arithmetic.
#pragma once

#include "math/polynomial.hpp"

namespace shapejit::math {

// Error: 2^-24.1
inline constexpr std::array kErf32CenterEntries{
    0.0F,           0x1.54810ap-4F, 0x1.52edacp-3F, 0x1.fe2254p-3F, 0x1.52adfcp-2F, 0x1.a9d65ep-2F,
    0x1.fee166p-2F, 0x1.283316p-1F, 0x1.542c1ep-1F, 0x1.7e99cp-1F,  0x1.a82dc6p-1F, 0x1.d3bcaap-1F,
    0x1.fd2394p-1F, 0x1.13839cp0F,  0x1.2a037cp0F,  0x1.3de6ap0F,   0x1.5fa86ep0F,  0x1.87b1b8p0F,
    0x1.b36bb8p0F,  0x1.df2f04p0F,  0x1.04p1F,      0x1.19915ep1F,  0x1.2e6008p1F,  0x1.431ec4p1F,
    0x1.58a532p1F,  0x1.6d2394p1F,  0x1.81ed96p1F,  0x1.98deeap1F,  0x1.ae87d6p1F,  0x1.c3e6cap1F,
    0x1.d879bep1F,  0x1.f8p1F};
inline constexpr ir::Table kErf32Center{"erf.center", kErf32CenterEntries};
inline constexpr std::array kErf32C0Entries{
    0.0F,           0x1.7f559ep-4F, 0x1.7afa14p-3F, 0x1.19f814p-2F, 0x1.70ab7cp-2F, 0x1.c62fdp-2F,
    0x1.0a00f6p-1F, 0x1.2c672ep-1F, 0x1.4e1ecp-1F,  0x1.6b35cap-1F, 0x1.846ed8p-1F, 0x1.9b74f2p-1F,
    0x1.ae44bep-1F, 0x1.be7614p-1F, 0x1.ccf414p-1F, 0x1.d7858cp-1F, 0x1.e558a8p-1F, 0x1.f06538p-1F,
    0x1.f7ba76p-1F, 0x1.fbd804p-1F, 0x1.fdea6ep-1F, 0x1.ff0b8ap-1F, 0x1.ff9282p-1F, 0x1.ffd136p-1F,
    0x1.ffedap-1F,  0x1.fff8d2p-1F, 0x1.fffd5ep-1F, 0x1.ffff2ep-1F, 0x1.ffffbep-1F, 0x1.ffffecp-1F,
    0x1.fffffap-1F, 0x1p0F};
inline constexpr ir::Table kErf32C0{"erf.c0", kErf32C0Entries};
inline constexpr std::array kErf32C1Entries{
    0x1.20dd76p0F,   0x1.1ee02ap0F,   0x1.190fap0F,   0x1.0f7caep0F,   0x1.02eedcp0F,   0x1.e5fb3p-1F,
    0x1.c26da6p-1F,  0x1.9d67aap-1F,  0x1.738c8cp-1F, 0x1.4a87d6p-1F,  0x1.22d45ep-1F,  0x1.f58a2cp-2F,
    0x1.add57ap-2F,  0x1.6ad9ap-2F,   0x1.29ffa8p-2F, 0x1.ee64f2p-3F,  0x1.5e2e78p-3F,  0x1.bcbc52p-4F,
    0x1.001ca8p-4F,  0x1.161bf6p-5F,  0x1.2a868cp-6F, 0x1.24add2p-7F,  0x1.16d5b6p-8F,  0x1.f92daep-10F,
    0x1.a4347ap-11F, 0x1.59dcbap-12F, 0x1.0ab1cp-13F, 0x1.5e85dep-15F, 0x1.ce27acp-17F, 0x1.24a382p-18F,
    0x1.6e572cp-20F, 0x1.bfbeacp-23F};
inline constexpr ir::Table kErf32C1{"erf.c1", kErf32C1Entries};
inline constexpr std::array kErf32C2Entries{
    -0x1.90f74p-16F,  -0x1.7d9358p-4F,  -0x1.741c3p-3F,   -0x1.0e7f32p-2F,  -0x1.568f6cp-2F,
    -0x1.943216p-2F,  -0x1.c17184p-2F,  -0x1.de530ep-2F,  -0x1.edb76p-2F,   -0x1.edfde6p-2F,
    -0x1.e1e38ap-2F,  -0x1.ca2db2p-2F,  -0x1.ab6d54p-2F,  -0x1.86821cp-2F,  -0x1.5ae67p-2F,
    -0x1.32f7aep-2F,  -0x1.e10a08p-3F,  -0x1.543baap-3F,  -0x1.b39afap-4F,  -0x1.0447fp-4F,
    -0x1.2f30d2p-5F,  -0x1.41e938p-6F,  -0x1.495f26p-7F,  -0x1.3ed23ap-8F,  -0x1.1b100cp-9F,
    -0x1.ed4f0ap-11F, -0x1.915956p-12F, -0x1.194338p-13F, -0x1.871f12p-15F, -0x1.eec5d2p-17F,
    -0x1.50137ep-18F, -0x1.bd829ep-21F};
inline constexpr ir::Table kErf32C2{"erf.c2", kErf32C2Entries};
inline constexpr std::array kErf32C3Entries{
    -0x1.7fb766p-2F, -0x1.78f212p-2F, -0x1.61fe1p-2F,  -0x1.3ceb3ep-2F, -0x1.0d9c28p-2F, -0x1.a7b5a4p-3F,
    -0x1.2d8a4ap-3F, -0x1.6cb992p-4F, -0x1.d1ba58p-6F, 0x1.9a5716p-6F,  0x1.2094aap-4F,  0x1.bed712p-4F,
    0x1.17de84p-3F,  0x1.3e2b22p-3F,  0x1.5380f8p-3F,  0x1.57403ap-3F,  0x1.434218p-3F,  0x1.10bb7p-3F,
    0x1.98b33ap-4F,  0x1.16d62ep-4F,  0x1.69bda8p-5F,  0x1.a8ec44p-6F,  0x1.daa1cep-7F,  0x1.f1a712p-8F,
    0x1.dc6112p-9F,  0x1.bc69e4p-10F, 0x1.830bb8p-11F, 0x1.1f899p-12F,  0x1.a89576p-14F, 0x1.1f67b6p-15F,
    0x1.98393ap-17F, 0x1.eafb5cp-20F};
inline constexpr ir::Table kErf32C3{"erf.c3", kErf32C3Entries};
inline constexpr std::array kErf32C4Entries{
    -0x1.151434p-6F,  0x1.80a4a4p-5F,  0x1.6fca36p-4F,   0x1.0220fcp-3F,   0x1.3dee8cp-3F,   0x1.63d856p-3F,
    0x1.76be54p-3F,   0x1.75fb66p-3F,  0x1.5edc28p-3F,   0x1.38d33cp-3F,   0x1.0464cep-3F,   0x1.92a8c8p-4F,
    0x1.19d8fcp-4F,   0x1.5f9542p-5F,  0x1.dfb5f6p-7F,   -0x1.575b72p-8F,  -0x1.e03dbep-6F,  -0x1.7e007ap-5F,
    -0x1.955feep-5F,  -0x1.5d8a84p-5F, -0x1.09987cp-5F,  -0x1.67fd32p-6F,  -0x1.be3db2p-7F,  -0x1.021adap-7F,
    -0x1.039f02p-8F,  -0x1.0efcd2p-9F, -0x1.0f28c4p-10F, -0x1.4e9024p-12F, -0x1.fca86ap-14F, -0x1.14beeap-13F,
    -0x1.95fde2p-16F, -0x1.9cf98p-18F};
inline constexpr ir::Table kErf32C4{"erf.c4", kErf32C4Entries};
inline constexpr std::array kErf32Columns{&kErf32C0, &kErf32C1, &kErf32C2, &kErf32C3, &kErf32C4};
inline constexpr Piecewise kErf32{.limit = 0x1.f8p1,
                                  .slope = 0x1.81ep0,
                                  .offset = 0x1.08p1,
                                  .index_shift = 19,
                                  .center = &kErf32Center,
                                  .columns = kErf32Columns};

// Error: 2^-24.1
inline constexpr std::array kErf8CenterEntries{0.0F,          0x1.5e6ffcp-2F, 0x1.5e5a12p-1F, 0x1.07fbe4p0F,
                                               0x1.89c2b2p0F, 0x1.1c2c86p1F,  0x1.738564p1F,  0x1.f8p1F};
inline constexpr ir::Table kErf8Center{"erf.center", kErf8CenterEntries};
inline constexpr std::array kErf8C0Entries{0.0F,           0x1.7c844ep-2F, 0x1.5568d6p-1F, 0x1.b5e2fcp-1F,
                                           0x1.f0d6aep-1F, 0x1.ff2256p-1F, 0x1.fffab2p-1F, 0x1p0F};
inline constexpr ir::Table kErf8C0{"erf.c0", kErf8C0Entries};
inline constexpr std::array kErf8C1Entries{0x1.20dd76p0F,  0x1.00f0ap0F,   0x1.69b7f6p-1F,  0x1.8efa6ep-2F,
                                           0x1.b1da4cp-4F, 0x1.0b7dbep-7F, 0x1.03b29ap-12F, 0x1.bd11d8p-23F};
inline constexpr ir::Table kErf8C1{"erf.c1", kErf8C1Entries};
inline constexpr std::array kErf8C2Entries{-0x1.2038a6p-16F, -0x1.5fb94cp-2F, -0x1.ef08bp-2F,
                                           -0x1.9b6bb2p-2F,  -0x1.4daa22p-3F, -0x1.28efaap-6F,
                                           -0x1.78be8ap-11F, -0x1.00b1e2p-20F};
inline constexpr ir::Table kErf8C2{"erf.c2", kErf8C2Entries};
inline constexpr std::array kErf8C3Entries{-0x1.805408p-2F, -0x1.065616p-2F, -0x1.ea9d6ap-7F,
                                           0x1.2baa24p-3F,  0x1.0df5b8p-3F,  0x1.8b17aep-6F,
                                           0x1.555678p-10F, -0x1.4df3cap-23F};
inline constexpr ir::Table kErf8C3{"erf.c3", kErf8C3Entries};
inline constexpr std::array kErf8C4Entries{-0x1.b27586p-7F,  0x1.443366p-3F,  0x1.54742ap-3F,
                                           0x1.ded2b2p-5F,   -0x1.80e964p-5F, -0x1.53806ap-6F,
                                           -0x1.b30e46p-10F, -0x1.1da732p-16F};
inline constexpr ir::Table kErf8C4{"erf.c4", kErf8C4Entries};
inline constexpr std::array kErf8C5Entries{0x1.9e846ap-3F,  0x1.c0e456p-5F,  -0x1.48cb32p-5F,
                                           -0x1.13c4acp-4F, -0x1.7dcfe6p-7F, 0x1.67672p-7F,
                                           0x1.ac726p-10F,  -0x1.d34dcep-16F};
inline constexpr ir::Table kErf8C5{"erf.c5", kErf8C5Entries};
inline constexpr std::array kErf8C6Entries{-0x1.bbe324p-3F,  -0x1.8507p-5F,  -0x1.18f56ep-5F,
                                           0x1.0788acp-7F,   0x1.1edac8p-6F, -0x1.4efbe2p-9F,
                                           -0x1.12b64ep-10F, -0x1.4e19p-15F};
inline constexpr ir::Table kErf8C6{"erf.c6", kErf8C6Entries};
inline constexpr std::array kErf8Columns{&kErf8C0, &kErf8C1, &kErf8C2, &kErf8C3,
                                         &kErf8C4, &kErf8C5, &kErf8C6};
inline constexpr Piecewise kErf8{.limit = 0x1.f8p1,
                                 .slope = 0x1.75cp0,
                                 .offset = 0x1.2p1,
                                 .index_shift = 21,
                                 .center = &kErf8Center,
                                 .columns = kErf8Columns};

// Error: 2^-55.8
inline constexpr std::array kErfNearZeroF64{
    0x1.06eba8214db68p-3,  -0x1.812746b0379b5p-2,  0x1.ce2f21a040b02p-4,  -0x1.b82ce311f7069p-6,
    0x1.565bccf908894p-8,  -0x1.c02db03ff6859p-11, 0x1.f9a2bb4bba0e4p-14, -0x1.f4ca5bb2856d6p-17,
    0x1.b9807f2338851p-20, -0x1.5c0bc3130df7ap-23, 0x1.d73d744d5435cp-27, -0x1.ac1a4196d64c9p-31};

// Error: 2^-24.5
inline constexpr std::array kErfcxF32{0x1.03148cp-1,  -0x1.8df4d2p0, 0x1.5d408ap1,  -0x1.b0fccep1,
                                      0x1.797474p1,   -0x1.86e12ep0, 0x1.81ccecp-8, 0x1.49b282p-1,
                                      -0x1.0388d8p-2, -0x1.137172p-2};

// Error: 2^-54.3
inline constexpr std::array kErfcxF64{
    0x1.03148b5f9261dp-1,  -0x1.8df4cdbd61a95p0,  0x1.5d40a2324c5b2p1,   -0x1.b0fdddbee46p1,
    0x1.79703b4381a1fp1,   -0x1.86984b2e28225p0,  0x1.238721a1924fcp-7,  0x1.426c152831afbp-1,
    -0x1.2b78990288107p-2, -0x1.b58ad6d674b89p-3, 0x1.b202fdf1d891p-3,   0x1.6ac3ef424f789p-4,
    -0x1.17b6a8846841bp-3, -0x1.cbebb256b4422p-5, 0x1.697a0e119ccaap-4,  0x1.9fe863b9fcda2p-5,
    -0x1.bda65611b5c3dp-5, -0x1.9fe9991d96809p-5, 0x1.af98e8947127p-6,   0x1.7092041157471p-5,
    -0x1.b23aee94ae428p-9, -0x1.b0f5edc9dfc36p-6, -0x1.95495101f9b54p-8, 0x1.12df2222f4e86p-8};
inline constexpr ByType<Coefficients> kErfcx{kErfcxF32, kErfcxF64};

// Error: 2^-23.9
inline constexpr std::array kNormalTail32CenterEntries{
    0.0F,           0x1.f267aap-4F, 0x1.f24896p-3F, 0x1.75fc5cp-2F, 0x1.f03852p-2F, 0x1.37f552p-1F,
    0x1.73871ap-1F, 0x1.b2ef9cp-1F, 0x1.07dff4p0F,  0x1.465c7ep0F,  0x1.851828p0F,  0x1.c15e9p0F,
    0x1.fed9c4p0F,  0x1.1ee09p1F,   0x1.3e8358p1F,  0x1.5e70e2p1F,  0x1.8c6482p1F,  0x1.cae854p1F,
    0x1.040edp2F,   0x1.234074p2F,  0x1.4306ecp2F,  0x1.609bdcp2F,  0x1.7f5364p2F,  0x1.9f36fep2F,
    0x1.ceaf0ap2F,  0x1.06a382p3F,  0x1.24d5e2p3F,  0x1.4456e8p3F,  0x1.62a20cp3F,  0x1.830df6p3F,
    0x1.a331a6p3F,  0x1.dp3F};
inline constexpr ir::Table kNormalTail32Center{"normal_tail.center", kNormalTail32CenterEntries};
inline constexpr std::array kNormalTail32C0Entries{
    0x1p-1F,        0x1.d1d986p-2F, 0x1.aa00bcp-2F, 0x1.874c66p-2F, 0x1.69935ap-2F, 0x1.4e4ee2p-2F,
    0x1.37d324p-2F, 0x1.228fb4p-2F, 0x1.0796b8p-2F, 0x1.d3083ep-3F, 0x1.a1c9c4p-3F, 0x1.7a8968p-3F,
    0x1.58d9c4p-3F, 0x1.3ba356p-3F, 0x1.22891ap-3F, 0x1.0cb632p-3F, 0x1.e46c1ep-4F, 0x1.aa71dcp-4F,
    0x1.7d3fcep-4F, 0x1.57c8d4p-4F, 0x1.384e4cp-4F, 0x1.1fa794p-4F, 0x1.09c7a2p-4F, 0x1.ec89dap-5F,
    0x1.bbdd5ap-5F, 0x1.888672p-5F, 0x1.61027cp-5F, 0x1.3f63c4p-5F, 0x1.248d78p-5F, 0x1.0c6296p-5F,
    0x1.f019d8p-6F, 0x1.c0a9c4p-6F};
inline constexpr ir::Table kNormalTail32C0{"normal_tail.c0", kNormalTail32C0Entries};
inline constexpr std::array kNormalTail32C1Entries{
    -0x1.988454p-2F, -0x1.5fd4fp-2F,  -0x1.30de88p-2F, -0x1.099b4cp-2F, -0x1.d29a1cp-3F, -0x1.99a672p-3F,
    -0x1.6c7d16p-3F, -0x1.43611p-3F,  -0x1.11a3aep-3F, -0x1.bb46b2p-4F, -0x1.6c133p-4F,  -0x1.312398p-4F,
    -0x1.01c2eap-4F, -0x1.b677b8p-5F, -0x1.78479ep-5F, -0x1.4565eap-5F, -0x1.0bcc9ep-5F, -0x1.a4af36p-6F,
    -0x1.539744p-6F, -0x1.1647acp-6F, -0x1.ce22d6p-7F, -0x1.89d8aep-7F, -0x1.518282p-7F, -0x1.22b5fcp-7F,
    -0x1.d9f57cp-8F, -0x1.740124p-8F, -0x1.2da39ep-8F, -0x1.eed0eep-9F, -0x1.9fc1fp-9F,  -0x1.5e53cp-9F,
    -0x1.2b88cap-9F, -0x1.ea79aep-10F};
inline constexpr ir::Table kNormalTail32C1{"normal_tail.c1", kNormalTail32C1Entries};
inline constexpr std::array kNormalTail32C2Entries{
    0x1.00001cp-2F,  0x1.a709bep-3F,  0x1.5fd38ap-3F, 0x1.264ad8p-3F,  0x1.f10bc8p-4F,  0x1.a305a8p-4F,
    0x1.672a3ap-4F,  0x1.326a24p-4F,  0x1.ea3db8p-5F, 0x1.70f41p-5F,   0x1.1a37acp-5F,  0x1.bae592p-6F,
    0x1.5eac72p-6F,  0x1.17d93p-6F,   0x1.c3a0d8p-7F, 0x1.6fed08p-7F,  0x1.1707dap-7F,  0x1.8b0ef6p-8F,
    0x1.22333cp-8F,  0x1.b2f2fap-9F,  0x1.4bcf68p-9F, 0x1.06ab86p-9F,  0x1.a2eff2p-10F, 0x1.5065bcp-10F,
    0x1.f1c786p-11F, 0x1.5beab8p-11F, 0x1.fdebap-12F, 0x1.7bdc94p-12F, 0x1.252edap-12F, 0x1.c655dcp-13F,
    0x1.67b206p-13F, 0x1.0ae3bep-13F};
inline constexpr ir::Table kNormalTail32C2{"normal_tail.c2", kNormalTail32C2Entries};
inline constexpr std::array kNormalTail32C3Entries{
    -0x1.103a5p-3F,   -0x1.b3300ep-4F,  -0x1.5db63cp-4F,  -0x1.1ab912p-4F,  -0x1.cde67ep-5F,
    -0x1.783f26p-5F,  -0x1.3870cep-5F,  -0x1.01cbf4p-5F,  -0x1.89ba74p-6F,  -0x1.1609c4p-6F,
    -0x1.8fafc6p-7F,  -0x1.27e948p-7F,  -0x1.ba5624p-8F,  -0x1.4d6dd8p-8F,  -0x1.fd058p-9F,
    -0x1.88c6ccp-9F,  -0x1.153582p-9F,  -0x1.6454fep-10F, -0x1.df2082p-11F, -0x1.49f66p-11F,
    -0x1.d0663ep-12F, -0x1.56886ap-12F, -0x1.fdc48ap-13F, -0x1.7e84a8p-13F, -0x1.0283ecp-13F,
    -0x1.427d4ap-14F, -0x1.abcf18p-15F, -0x1.21d20ap-15F, -0x1.9b4b52p-16F, -0x1.254ceap-16F,
    -0x1.ae43bap-17F, -0x1.1f62b4p-17F};
inline constexpr ir::Table kNormalTail32C3{"normal_tail.c3", kNormalTail32C3Entries};
inline constexpr std::array kNormalTail32C4Entries{
    0x1.eb0a8ap-5F,  0x1.8d49dep-5F,  0x1.368f38p-5F,  0x1.e7e4ecp-6F,  0x1.7c6472p-6F,  0x1.2e9536p-6F,
    0x1.e5e8a6p-7F,  0x1.8e70fap-7F,  0x1.1fedbp-7F,   0x1.80eeeap-8F,  0x1.0660f4p-8F,  0x1.6df2a2p-9F,
    0x1.02a1bap-9F,  0x1.7234aep-10F, 0x1.0e7c78p-10F, 0x1.92fecp-11F,  0x1.0653e4p-11F, 0x1.350fp-12F,
    0x1.7c06cap-13F, 0x1.e46606p-14F, 0x1.3df646p-14F, 0x1.af13dcp-15F, 0x1.2dbeeap-15F, 0x1.a88fdap-16F,
    0x1.082cbcp-16F, 0x1.283b4ap-17F, 0x1.602e6ap-18F, 0x1.b55d2ap-19F, 0x1.1b6f34p-19F, 0x1.7acd22p-20F,
    0x1.036f4ap-20F, 0x1.640dc8p-21F};
inline constexpr ir::Table kNormalTail32C4{"normal_tail.c4", kNormalTail32C4Entries};
inline constexpr std::array kNormalTail32Columns{&kNormalTail32C0, &kNormalTail32C1, &kNormalTail32C2,
                                                 &kNormalTail32C3, &kNormalTail32C4};
inline constexpr Piecewise kNormalTail32{.limit = 0x1.dp3,
                                         .slope = 0x1.07ap1,
                                         .offset = 0x1.1p1,
                                         .index_shift = 20,
                                         .center = &kNormalTail32Center,
                                         .columns = kNormalTail32Columns};

// Error: 2^-24.3
inline constexpr std::array kNormalTail8CenterEntries{0.0F,          0x1.f668c2p-2F, 0x1.3b6398p0F,
                                                      0x1.1c6748p1F, 0x1.d77842p1F,  0x1.69488cp2F,
                                                      0x1.134b02p3F, 0x1.dp3F};
inline constexpr ir::Table kNormalTail8Center{"normal_tail.center", kNormalTail8CenterEntries};
inline constexpr std::array kNormalTail8C0Entries{0x1p-1F,        0x1.682b86p-2F, 0x1.dcb434p-3F,
                                                  0x1.3dc508p-3F, 0x1.a05b0ep-4F, 0x1.19212p-4F,
                                                  0x1.76f31ap-5F, 0x1.c0a9c4p-6F};
inline constexpr ir::Table kNormalTail8C0{"normal_tail.c0", kNormalTail8C0Entries};
inline constexpr std::array kNormalTail8C1Entries{-0x1.988454p-2F, -0x1.cf9c48p-3F, -0x1.cb7aecp-4F,
                                                  -0x1.bbec56p-5F, -0x1.91ec5p-6F,  -0x1.789e4p-7F,
                                                  -0x1.53d48cp-8F, -0x1.ea79b4p-10F};
inline constexpr ir::Table kNormalTail8C1{"normal_tail.c1", kNormalTail8C1Entries};
inline constexpr std::array kNormalTail8C2Entries{0x1.000056p-2F,  0x1.ece08cp-4F, 0x1.8355a4p-5F,
                                                  0x1.1cb99ep-6F,  0x1.71ff5p-8F,  0x1.ec0648p-10F,
                                                  0x1.304868p-11F, 0x1.0addacp-13F};
inline constexpr ir::Table kNormalTail8C2{"normal_tail.c2", kNormalTail8C2Entries};
inline constexpr std::array kNormalTail8C3Entries{-0x1.106dfap-3F,  -0x1.c8efeep-5F,  -0x1.268376p-6F,
                                                  -0x1.5449a2p-8F,  -0x1.468028p-10F, -0x1.39ee2p-12F,
                                                  -0x1.0d42f8p-14F, -0x1.2148bcp-17F};
inline constexpr ir::Table kNormalTail8C3{"normal_tail.c3", kNormalTail8C3Entries};
inline constexpr std::array kNormalTail8C4Entries{0x1.025c0ap-4F,  0x1.7cbf06p-6F,  0x1.9b9e7p-8F,
                                                  0x1.7eb7ep-10F,  0x1.14e596p-12F, 0x1.879f12p-15F,
                                                  0x1.d610d4p-18F, 0x1.3366c2p-21F};
inline constexpr ir::Table kNormalTail8C4{"normal_tail.c4", kNormalTail8C4Entries};
inline constexpr std::array kNormalTail8C5Entries{-0x1.f35146p-6F,  -0x1.224594p-7F,  -0x1.0c29d6p-9F,
                                                  -0x1.985808p-12F, -0x1.c6cbecp-15F, -0x1.df24fp-18F,
                                                  -0x1.971576p-21F, -0x1.7f9faep-25F};
inline constexpr ir::Table kNormalTail8C5{"normal_tail.c5", kNormalTail8C5Entries};
inline constexpr std::array kNormalTail8C6Entries{0x1.76ff34p-6F,  0x1.a2cafcp-9F,  0x1.552224p-11F,
                                                  0x1.aae9b8p-14F, 0x1.83080cp-17F, 0x1.2b4a02p-20F,
                                                  0x1.7ba176p-24F, 0x1.65f8e4p-31F};
inline constexpr ir::Table kNormalTail8C6{"normal_tail.c6", kNormalTail8C6Entries};
inline constexpr std::array kNormalTail8C7Entries{-0x1.3470a4p-6F,  -0x1.39f7dcp-10F, -0x1.8b1dfcp-13F,
                                                  -0x1.a27c0ep-16F, -0x1.25cfcep-19F, -0x1.5851ecp-23F,
                                                  -0x1.3e539ap-27F, -0x1.05c8ecp-31F};
inline constexpr ir::Table kNormalTail8C7{"normal_tail.c7", kNormalTail8C7Entries};
inline constexpr std::array kNormalTail8Columns{&kNormalTail8C0, &kNormalTail8C1, &kNormalTail8C2,
                                                &kNormalTail8C3, &kNormalTail8C4, &kNormalTail8C5,
                                                &kNormalTail8C6, &kNormalTail8C7};
inline constexpr Piecewise kNormalTail8{.limit = 0x1.dp3,
                                        .slope = 0x1.044p1,
                                        .offset = 0x1.4p1,
                                        .index_shift = 22,
                                        .center = &kNormalTail8Center,
                                        .columns = kNormalTail8Columns};

}  // namespace shapejit::math
