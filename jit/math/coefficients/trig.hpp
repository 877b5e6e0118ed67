// Written by generate.sh from trig.sollya. Each error is that of the approximation in exact arithmetic.
#pragma once

#include "math/polynomial.hpp"

namespace shapejit::math {

inline constexpr ByType<double> kPiHigh{0x1.921fb4p1, 0x1.921fb54442d18p1};
inline constexpr ByType<double> kPiMiddle{0x1.4442dp-23, 0x1.1a62633145c06p-53};
inline constexpr ByType<double> kPiLow{0x1.846988p-47, 0x1.c1cd129024e08p-106};

// Error: 2^-27.8
inline constexpr std::array kSinF32{-0x1.555544p-3, 0x1.1106c2p-7, -0x1.9919f4p-13};

// Error: 2^-57.6
inline constexpr std::array kSinF64{-0x1.5555555555546p-3, 0x1.111111110f426p-7,   -0x1.a01a019b88574p-13,
                                    0x1.71de35011f7cp-19,  -0x1.ae5e0976551b3p-26, 0x1.5d7818c81ccfep-33};
inline constexpr ByType<Coefficients> kSin{kSinF32, kSinF64};

// Error: 2^-25.4
inline constexpr std::array kTanF32{0x1.5554c4p-2, 0x1.1132eap-3, 0x1.b4e3aap-5,
                                    0x1.94e2fep-6, 0x1.5e0714p-9, 0x1.3c389p-7};

// Error: 2^-55.5
inline constexpr std::array kTanF64{0x1.55555555554bcp-2,   0x1.111111111ba28p-3,   0x1.ba1ba1b1ea472p-5,
                                    0x1.664f4a1db5995p-6,   0x1.226e05b26f9b9p-7,   0x1.d6daf49b1f606p-9,
                                    0x1.7d466390bba8fp-10,  0x1.38a882ab96be3p-11,  0x1.ca879c57b4bdp-13,
                                    0x1.2e4356d9d9493p-13,  -0x1.3645cb23fa3c5p-15, 0x1.9fa0d9567fcb2p-14,
                                    -0x1.a3ac0fc510767p-15, 0x1.729cd442a65e4p-16};
inline constexpr ByType<Coefficients> kTan{kTanF32, kTanF64};

// Error: 2^-27.1
inline constexpr std::array kSinHalfTurnF32{-0x1.55554cp-3, 0x1.110ecp-7, -0x1.9f6b94p-13, 0x1.5d7914p-19};

// Error: 2^-32.5
inline constexpr std::array kCosF32{-0x1p-1, 0x1.555548p-5, -0x1.6c0b12p-10, 0x1.999f4ep-16};

// Error: 2^-63.4
inline constexpr std::array kCosF64{-0x1p-1,
                                    0x1.5555555555548p-5,
                                    -0x1.6c16c16c14a0bp-10,
                                    0x1.a01a019bffae9p-16,
                                    -0x1.27e4f78da9c2ep-22,
                                    0x1.1ee999bea6a26p-29,
                                    -0x1.8f8507d8b4ef6p-37};
inline constexpr ByType<Coefficients> kCos{kCosF32, kCosF64};

// Error: 2^-27.2
inline constexpr std::array kSincF32{-0x1.a51a5ap0, 0x1.9f993cp-1, -0x1.8607dp-3, 0x1.950198p-6};

// Error: 2^-61.2
inline constexpr std::array kSincF64{-0x1.a51a6625307d3p0,   0x1.9f9cb402bc428p-1,  -0x1.86a8e4720a11fp-3,
                                     0x1.ac6805cc82f08p-6,   -0x1.33816995d46bcp-9, 0x1.3746a0f040ac4p-13,
                                     -0x1.d3e6755150665p-18, 0x1.07408898b38e2p-22};
inline constexpr ByType<Coefficients> kSinc{kSincF32, kSincF64};

inline constexpr std::array kTwoOverPiPart0Entries{
    0x1.45f306dc9c883p-1, 0x1.836e4e44152ap0,   0x1.27220a94fe13bp1,  0x1.529fc2757d1f5p-4,
    0x1.fc2757d1f534ep0,  0x1.abe8fa9a6ee07p1,  0x1.f534ddc0db629p0,  0x1.bb81b6c52b328p-1,
    0x1.b6c52b3278872p-1, 0x1.4acc9e21c821p1,   0x1.3c439041fe516p0,  0x1.c820ff28b1d5fp1,
    0x1.fe5163abdebbcp0,  0x1.63abdebbc561bp0,  0x1.ef5de2b0db923p1,  0x1.e2b0db92371d2p1,
    0x1.b7246e3a424ddp0,  0x1.b8e909374b802p-2, 0x1.2126e97003249p1,  0x1.d2e006492eea1p0,
    0x1.924bba8274648p-6, 0x1.2eea09d1921dp0,   0x1.04e8c90e7f0efp1,  0x1.921cfe1deb1cbp0,
    0x1.fc3bd63962535p-1, 0x1.eb1cb129a73efp0,  0x1.62534e7dd1047p-1, 0x1.a73ee88235f53p0,
    0x1.74411afa975dap1,  0x1.1afa975da2427p1,  0x1.2ebb4484e99c7p0,  0x1.a24274ce38136p1,
    0x1.d338e04d68bfp-1,  0x1.c09ad17df904ep-2, 0x1.5a2fbf209cc8fp1,  0x1.bf209cc8eb1ccp1,
    0x1.3991d63983534p0,  0x1.d639835339f4ap0,  0x1.835339f49c846p0,  0x1.9cfa4e422fc5ep1,
    0x1.3908bf177bf25p-1, 0x1.7e2ef7e4a0ec8p-2, 0x1.defc941d8ffc5p1,  0x1.283b1ff897ffep0,
    0x1.8ffc4bffef02dp1,  0x1.2fffbc0b301fep-1, 0x1.ef02cc07f7979p1,  0x1.980fef2f118b6p0,
    0x1.f79788c5ad053p1,  0x1.88c5ad05368fbp1,  0x1.ad05368fb69b4p1,  0x1.368fb69b3f679p1,
    0x1.b69b3f6793e58p1,  0x1.3f6793e584dbap1,  0x1.93e584dba7a32p1,  0x1.84dba7a31fb35p1,
    0x1.a7a31fb34f2ffp1,  0x1.1fb34f2ff516cp1,  0x1.4f2ff516ba93ep1,  0x1.f516ba93dd63fp1,
    0x1.7527bac7ebe5fp0,  0x1.dd63f5f2f8bdap1,  0x1.f5f2f8bd9e83ap1,  0x1.f17b3d0739f79p0};
inline constexpr ir::Table kTwoOverPiPart0{"two_over_pi.0", kTwoOverPiPart0Entries};
inline constexpr std::array kTwoOverPiF32Part0Entries{
    0x1.45f306dc9c883p-1, 0x1.836e4e44152ap0,  0x1.27220a94fe13bp1, 0x1.529fc2757d1f5p-4,
    0x1.fc2757d1f534ep0,  0x1.abe8fa9a6ee07p1, 0x1.f534ddc0db629p0, 0x1.bb81b6c52b328p-1};
inline constexpr ir::Table kTwoOverPiF32Part0{"two_over_pi.0", kTwoOverPiF32Part0Entries};
inline constexpr std::array kTwoOverPiPart1Entries{
    -0x1.6b01ec5417056p-55, -0x1.ec54170565912p-55, -0x1.05c1596447e49p-53, 0x1.a6ee06db14acdp-59,
    -0x1.1f924eb53361ep-55, -0x1.275a99b0ef1bfp-54, 0x1.664f10e4107f9p-54,  -0x1.de37df00d74e3p-55,
    0x1.07f9458eaf7afp-58,  -0x1.ae9c5421443aap-56, 0x1.d5ef5de2b0db9p-55,  -0x1.443a9e48db91cp-56,
    0x1.586dc91b8e909p-54,  0x1.c91b8e909374cp-54,  0x1.c74849ba5c00dp-53,  0x1.26e9700324977p-55,
    0x1.700324977504fp-55,  -0x1.b6d115f62e6dep-56, 0x1.dd413a32439fcp-53,  -0x1.8b9b78c078854p-54,
    0x1.cfe1deb1cb12ap-60,  -0x1.e214e34ed658cp-56, 0x1.63962534e7dd1p-53,  0x1.29a73ee88235fp-56,
    -0x1.822efb9415a29p-57, -0x1.df7282b4512eep-54, -0x1.0568a25dbd8b3p-55, -0x1.44bb7b16638fep-56,
    0x1.213a671c09ad1p-54,  0x1.338e04d68befdp-53,  0x1.35a2fbf209cc9p-59,  -0x1.741037d8cdc54p-53,
    -0x1.bec66e29c67cbp-56, 0x1.91d639835339fp-56,  -0x1.38cf9598c16c7p-53, 0x1.a99cfa4e422fcp-55,
    -0x1.82d8dee81d108p-54, -0x1.bdd03a21036bep-55, -0x1.d1081b5f13802p-58, -0x1.036be27003b4p-55,
    0x1.d8ffc4bffef03p-59,  -0x1.da00087e99fcp-62,  -0x1.00043f4cfe022p-53, -0x1.fa67f010d0ee7p-56,
    -0x1.fc04343b9d298p-54, -0x1.a1dce94beb25cp-57, -0x1.ce94beb25c126p-53, -0x1.7d64b824b2605p-54,
    0x1.a3eda6cfd9e5p-53,   0x1.a6cfd9e4f9613p-53,  -0x1.30d834f648b0cp-56, 0x1.f2c26dd3d18fep-54,
    0x1.36e9e8c7ecd3dp-53,  0x1.e8c7ecd3cbfd4p-53,  -0x1.32c3402ba515bp-57, -0x1.a015d28ad8454p-56,
    0x1.45aea4f758fd8p-53,  -0x1.5b08a7028341dp-53, -0x1.4e050683a130cp-54, 0x1.7cbe2f67a0e74p-53,
    0x1.7b3d0739f78a5p-56,  -0x1.7c63043ad6b69p-55, -0x1.821d6b5b4565p-54,  -0x1.6b5b456501281p-54};
inline constexpr ir::Table kTwoOverPiPart1{"two_over_pi.1", kTwoOverPiPart1Entries};
inline constexpr std::array kTwoOverPiF32Part1Entries{
    -0x1.6b01ec5417056p-55, -0x1.ec54170565912p-55, -0x1.05c1596447e49p-53, 0x1.a6ee06db14acdp-59,
    -0x1.1f924eb53361ep-55, -0x1.275a99b0ef1bfp-54, 0x1.664f10e4107f9p-54,  -0x1.de37df00d74e3p-55};
inline constexpr ir::Table kTwoOverPiF32Part1{"two_over_pi.1", kTwoOverPiF32Part1Entries};
inline constexpr std::array kTwoOverPiPart2Entries{
    -0x1.6447e493ad4cep-109, 0x1.b6c52b3278872p-113,  -0x1.d6a66c3bc6fbep-108, -0x1.8778df7c035d4p-113,
    0x1.c820ff28b1d5fp-111,  0x1.fe5163abdebbcp-112,  0x1.163abdebbc562p-108,  0x1.7bd778ac36e49p-109,
    -0x1.d4f246dc8e2dfp-115, 0x1.b7246e3a424ddp-112,  0x1.1b8e909374b8p-110,   -0x1.6f6c8b47fe6dbp-110,
    0x1.ba5c00c925dd4p-109,  -0x1.ff9b6d115f62ep-108, -0x1.b688afb1736f2p-107, 0x1.413a32439fc3cp-109,
    -0x1.cdbc603c429c7p-109, -0x1.80f10a71a76b3p-111, 0x1.deb1cb129a73fp-108,  0x1.cb129a73ee882p-108,
    -0x1.63045df7282b4p-114, -0x1.177dca0ad144cp-112, 0x1.1afa975da2427p-111,  0x1.4baed1213a672p-110,
    0x1.a24274ce38136p-111,  0x1.3a671c09ad17ep-110,  -0x1.c7eca5d040df6p-111, 0x1.ad17df904e647p-110,
    0x1.f7e413991d63ap-108,  -0x1.f633714e33e56p-107, -0x1.4e33e566305b2p-115, 0x1.cc1a99cfa4e42p-107,
    0x1.9cfa4e422fc5ep-111,  0x1.272117e2ef7e5p-110,  0x1.17e2ef7e4a0ecp-110,  0x1.77bf250763ff1p-109,
    -0x1.b5f13801da001p-110, -0x1.3801da00087eap-110, 0x1.2fffbc0b301fep-113,  -0x1.0fd33f8086877p-115,
    -0x1.9fc04343b9d29p-114, -0x1.0d0ee74a5f593p-116, 0x1.788c5ad05369p-107,   -0x1.297d64b824b26p-110,
    0x1.4da3eda6cfd9ep-109,  -0x1.25930261b069fp-113, 0x1.b3f6793e584dcp-107,  0x1.e4f96136e9e8cp-109,
    -0x1.a7b24585ce04dp-107, 0x1.ba7a31fb34f3p-107,   0x1.8fd9a797fa8b6p-110,  -0x1.961a015d28ad8p-108,
    -0x1.00ae9456c229cp-107, 0x1.6ba93dd63f5f3p-107,  -0x1.14e050683a131p-114, 0x1.faf97c5ecf41dp-110,
    -0x1.a0e84c2f8c608p-108, -0x1.30be31821d6b6p-110, 0x1.ce7de294a4baap-110,  -0x1.0eb5ada2b2809p-109,
    0x1.497535fdafd89p-111,  0x1.4d7f6bf623f1bp-109,  -0x1.2813b81ca8bdfp-110, -0x1.dc0e545ef53fap-109};
inline constexpr ir::Table kTwoOverPiPart2{"two_over_pi.2", kTwoOverPiPart2Entries};
inline constexpr std::array kTwoOverPiPart3Entries{
    0x1.e21c820ff28b2p-163,  0x1.07f9458eaf7afp-170,  -0x1.ae9c5421443aap-168, 0x1.d5ef5de2b0db9p-167,
    -0x1.443a9e48db91cp-168, 0x1.586dc91b8e909p-166,  -0x1.236e4716f6c8bp-162, -0x1.1c5bdb22d1ffap-164,
    0x1.374b801924bbbp-170,  0x1.700324977504fp-167,  0x1.924bba8274648p-166,  -0x1.115f62e6de302p-164,
    0x1.3a32439fc3bd6p-165,  -0x1.b78c0788538d4p-162, 0x1.fc3bd63962535p-161,  -0x1.4e34ed658c117p-164,
    0x1.894d39f74411bp-163,  0x1.cfba208d7d4bbp-166,  -0x1.77dca0ad144bbp-164, 0x1.afa975da24275p-163,
    -0x1.44bb7b16638fep-168, 0x1.213a671c09ad1p-166,  0x1.338e04d68befdp-165,  -0x1.fb29741037d8dp-165,
    -0x1.741037d8cdc54p-165, -0x1.bec66e29c67cbp-168, -0x1.9b8a719f2b318p-166, 0x1.639835339f49dp-164,
    -0x1.f2b3182d8dee8p-162, -0x1.8c16c6f740e88p-161, 0x1.08bf177bf2507p-169,  0x1.7e2ef7e4a0ec8p-162,
    -0x1.036be27003b4p-167,  -0x1.7c4e007680022p-164, 0x1.ff897ffde0598p-164,  0x1.7ffde05980fefp-164,
    0x1.e05980fef2f12p-164,  0x1.80fef2f118b5ap-164,  -0x1.a1dce94beb25cp-169, -0x1.d297d64b824b2p-170,
    -0x1.f592e092c9813p-168, 0x1.f6d367ecf27cbp-172,  -0x1.25930261b069fp-161, -0x1.30d834f648b0cp-168,
    0x1.3e584dba7a32p-163,   0x1.b74f463f669e6p-168,  -0x1.61738132c3403p-161, 0x1.fb34f2ff516bbp-163,
    0x1.3cbfd45aea4f7p-161,  -0x1.5d28ad8453814p-164, -0x1.5b08a7028341dp-165, -0x1.14e050683a131p-162,
    -0x1.41a0e84c2f8c6p-164, -0x1.d0985f18c10ebp-165, 0x1.0739f78a5292fp-168,  -0x1.821d6b5b4565p-166,
    -0x1.d6b5b45650128p-162, 0x1.2ea6bfb5fb12p-164,   -0x1.404a04ee072a3p-164, -0x1.0277039517bd5p-163,
    -0x1.ca8bdea7f33eep-170, -0x1.17bd4fe67dc82p-163, 0x1.6033046fc7b6cp-164,  0x1.8237e3db5d5f8p-163};
inline constexpr ir::Table kTwoOverPiPart3{"two_over_pi.3", kTwoOverPiPart3Entries};

}  // namespace shapejit::math
