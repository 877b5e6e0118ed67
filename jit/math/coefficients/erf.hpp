// Written by generate.sh from erf.sollya. Each error is that of the approximation in exact arithmetic.
#pragma once

#include "math/polynomial.hpp"

namespace shapejit::math {

// Error: 2^-23.4
inline constexpr std::array kErf32F32CenterEntries{
    0.0F,           0x1.fe7fe8p-4F, 0x1.001002p-2F, 0x1.812012p-2F, 0x1.febfecp-2F, 0x1.3f0ff2p-1F,
    0x1.803004p-1F, 0x1.c1c01cp-1F, 0x1.fe3fe4p-1F, 0x1.201202p0F,  0x1.407808p0F,  0x1.5f7bf8p0F,
    0x1.803004p0F,  0x1.a08208p0F,  0x1.bfabfap0F,  0x1.e03c04p0F,  0x1.007008p1F,  0x1.10ff1p1F,
    0x1.20ea1p1F,   0x1.30be0cp1F,  0x1.408c0ap1F,  0x1.4febp1F,    0x1.5f65f6p1F,  0x1.70b80cp1F,
    0x1.813814p1F,  0x1.917718p1F,  0x1.9ec7ecp1F,  0x1.afaefcp1F,  0x1.c0a80ap1F,  0x1.cfe2fep1F,
    0x1.df2df2p1F,  0x1.f8p1F};
inline constexpr ir::Table kErf32F32Center{"erf.center", kErf32F32CenterEntries};
inline constexpr std::array kErf32F32C0Entries{
    0.0F,           0x1.1e88cp-3F,  0x1.1b0646p-2F, 0x1.9eeb1ep-2F, 0x1.09f23cp-1F, 0x1.3e61fp-1F,
    0x1.6c3b74p-1F, 0x1.925cbap-1F, 0x1.aebbd4p-1F, 0x1.c6e648p-1F, 0x1.d8bf04p-1F, 0x1.e5497p-1F,
    0x1.eeb0bep-1F, 0x1.f50b7p-1F,  0x1.f92424p-1F, 0x1.fbea24p-1F, 0x1.fda414p-1F, 0x1.feb084p-1F,
    0x1.ff46dcp-1F, 0x1.ff9c62p-1F, 0x1.ffcbdep-1F, 0x1.ffe4fcp-1F, 0x1.fff272p-1F, 0x1.fff9fp-1F,
    0x1.fffd46p-1F, 0x1.fffeccp-1F, 0x1.ffff66p-1F, 0x1.ffffc2p-1F, 0x1.ffffe8p-1F, 0x1.fffff6p-1F,
    0x1.fffffcp-1F, 0x1p0F};
inline constexpr ir::Table kErf32F32C0{"erf.c0", kErf32F32C0Entries};
inline constexpr std::array kErf32F32C1Entries{
    0x1.20dd74p0F,   0x1.1c699ap0F,   0x1.0f5afp0F,    0x1.f586c2p-1F,  0x1.c27c56p-1F,  0x1.87ce74p-1F,
    0x1.48fffep-1F,  0x1.0b105ap-1F,  0x1.abfb58p-2F,  0x1.45b61cp-2F,  0x1.e22e64p-3F,  0x1.5ed584p-3F,
    0x1.e611a6p-4F,  0x1.477e96p-4F,  0x1.b246b4p-5F,  0x1.11dd5ap-5F,  0x1.4e00fcp-6F,  0x1.87331ep-7F,
    0x1.c53f12p-8F,  0x1.fed86cp-9F,  0x1.17779ap-9F,  0x1.2deadp-10F,  0x1.3b6a3ep-11F, 0x1.26a654p-12F,
    0x1.13ca36p-13F, 0x1.f97d54p-15F, 0x1.047546p-15F, 0x1.b2f9b4p-17F, 0x1.5d5b4p-18F,  0x1.2b158ap-19F,
    0x1.f18d52p-21F, 0x1.bfd006p-23F};
inline constexpr ir::Table kErf32F32C1{"erf.c1", kErf32F32C1Entries};
inline constexpr std::array kErf32F32C2Entries{
    0x1.b11b2cp-17F,  -0x1.1b93ep-3F,   -0x1.0f6beap-2F,  -0x1.793f1ep-2F, -0x1.c1623p-2F,   -0x1.e8526cp-2F,
    -0x1.edbceap-2F,  -0x1.d53068p-2F,  -0x1.aa8412p-2F,  -0x1.6e8302p-2F, -0x1.2dce36p-2F,  -0x1.e1b0c6p-3F,
    -0x1.6cbaa2p-3F,  -0x1.0a6a3ap-3F,  -0x1.7bb642p-4F,  -0x1.00e0e2p-4F, -0x1.4e90ccp-5F,  -0x1.a12b02p-6F,
    -0x1.ff80e4p-7F,  -0x1.300c7p-7F,   -0x1.5de854p-8F,  -0x1.8c261ap-9F, -0x1.b0f35ep-10F, -0x1.a71166p-11F,
    -0x1.9e60cap-12F, -0x1.90a8a2p-13F, -0x1.a61ce6p-14F, -0x1.692bap-15F, -0x1.3d1edap-16F, -0x1.dfc926p-18F,
    -0x1.f89b7ep-19F, -0x1.baad6p-21F};
inline constexpr ir::Table kErf32F32C2{"erf.c2", kErf32F32C2Entries};
inline constexpr std::array kErf32F32C3Entries{
    -0x1.81ea0ep-2F, -0x1.6ee9b8p-2F, -0x1.3c2608p-2F, -0x1.df1076p-3F, -0x1.2db27cp-3F, -0x1.d3ae1ap-5F,
    0x1.b62acp-6F,   0x1.819p-4F,     0x1.18c1ap-3F,   0x1.4c28acp-3F,  0x1.568c0ap-3F,  0x1.43a562p-3F,
    0x1.1bbfdcp-3F,  0x1.d4bb6p-4F,   0x1.726cfap-4F,  0x1.13d558p-4F,  0x1.87b3bap-5F,  0x1.08734ep-5F,
    0x1.5be126p-6F,  0x1.b94f64p-7F,  0x1.0dc2a4p-7F,  0x1.42c5p-8F,    0x1.73b06p-9F,   0x1.7f779cp-10F,
    0x1.8a7a6ap-11F, 0x1.956eecp-12F, 0x1.b4f474p-13F, 0x1.925416p-14F, 0x1.662e8p-15F,  0x1.4c8a6ap-16F,
    0x1.ef4352p-18F, 0x1.05e968p-19F};
inline constexpr ir::Table kErf32F32C3{"erf.c3", kErf32F32C3Entries};
inline constexpr std::array kErf32F32C4Entries{
    0x1.03b394p-6F,   0x1.180342p-4F,   0x1.03ce9ap-3F,   0x1.54dea6p-3F,  0x1.75a236p-3F,  0x1.68f896p-3F,
    0x1.330e7p-3F,    0x1.ca91b2p-4F,   0x1.1c293ap-4F,   0x1.c10e2p-6F,   -0x1.94484ep-8F, -0x1.ee011p-6F,
    -0x1.6d8464p-5F,  -0x1.964622p-5F,  -0x1.8a8d3ap-5F,  -0x1.57dd7cp-5F, -0x1.1b0a2p-5F,  -0x1.ac77dep-6F,
    -0x1.372dd6p-6F,  -0x1.abbab8p-7F,  -0x1.1afebep-7F,  -0x1.666dcep-8F, -0x1.b1c2cap-9F, -0x1.364e7ep-9F,
    -0x1.2a5e74p-10F, -0x1.365432p-13F, -0x1.31064ap-12F, -0x1.270a2p-12F, 0x1.10fc94p-14F, -0x1.d250dap-13F,
    0x1.843084p-15F,  -0x1.6f2ep-18F};
inline constexpr ir::Table kErf32F32C4{"erf.c4", kErf32F32C4Entries};
inline constexpr std::array kErf32F32Columns{&kErf32F32C0, &kErf32F32C1, &kErf32F32C2, &kErf32F32C3,
                                             &kErf32F32C4};
inline constexpr Piecewise kErf32F32{.limit = 0x1.f8p1,
                                     .slope = 0x1.ffep2,
                                     .offset = 0x1.8p23,
                                     .index_shift = 0,
                                     .center = &kErf32F32Center,
                                     .columns = kErf32F32Columns};

// Error: 2^-54.2
inline constexpr std::array kErf16F64CenterEntries{0.0,
                                                   0x1.87c2aec12652cp-2,
                                                   0x1.86fe7791a0f54p-1,
                                                   0x1.270abb04994b2p0,
                                                   0x1.8994b1d20310ep0,
                                                   0x1.ec1886e5f0abcp0,
                                                   0x1.2652c7480c438p1,
                                                   0x1.560932963a406p1,
                                                   0x1.88e901886e5f1p1,
                                                   0x1.b883d513ed9adp1,
                                                   0x1.ec55d824ca58ep1,
                                                   0x1.0e20310dcbe15p2,
                                                   0x1.262dfcef2341ep2,
                                                   0x1.3e3a40621b97cp2,
                                                   0x1.5821b97c2aec1p2,
                                                   0x1.7cp2};
inline constexpr ir::Table kErf16F64Center{"erf.center", kErf16F64CenterEntries};
inline constexpr std::array kErf16F64C0Entries{0.0,
                                               0x1.a566e9437f42dp-2,
                                               0x1.708ff43fcfb25p-1,
                                               0x1.cb3347d7f61c2p-1,
                                               0x1.f0ccec935b175p-1,
                                               0x1.fca45f3adc1dep-1,
                                               0x1.ff69b6e505113p-1,
                                               0x1.ffeb5c8369903p-1,
                                               0x1.fffe2443470f3p-1,
                                               0x1.ffffd9fd92db6p-1,
                                               0x1.fffffe3543b5ep-1,
                                               0x1.ffffffeb7e699p-1,
                                               0x1.ffffffff4ff9dp-1,
                                               0x1.fffffffffb851p-1,
                                               0x1.ffffffffffefep-1,
                                               0x1p0};
inline constexpr ir::Table kErf16F64C0{"erf.c0", kErf16F64C0Entries};
inline constexpr std::array kErf16F64C1Entries{
    0x1.20dd750429b6dp0,   0x1.f3112b16dcb1ep-1,  0x1.4271b4ddaeda6p-1,  0x1.321efbb15a196p-2,
    0x1.b2cb426114203p-4,  0x1.cb583462813bap-6,  0x1.75dd1a9fb5e3cp-8,  0x1.d4cb2b24c4706p-11,
    0x1.7ecc8709e7ff6p-14, 0x1.0fe29a317e5a8p-17, 0x1.c7279931c61bfp-22, 0x1.63704e2ed0d39p-26,
    0x1.9db8124e38bdbp-31, 0x1.6b6035fdc8749p-36, 0x1.609eaa39e18f7p-42, 0x1.3e2962f8584b7p-51};
inline constexpr ir::Table kErf16F64C1{"erf.c1", kErf16F64C1Entries};
inline constexpr std::array kErf16F64C2Entries{
    0x1.fde787707ca81p-48,  -0x1.7ddd6040642b3p-2,  -0x1.ec79bcf57484dp-2,  -0x1.60ce88e155648p-2,
    -0x1.4e3b4a36506a1p-3,  -0x1.b97cc37f7d43fp-5,  -0x1.add4d06e09aebp-7,  -0x1.392c21b535b7ap-9,
    -0x1.25c2cc9c70502p-12, -0x1.d3d97c46874edp-16, -0x1.b5ac5d6f2bf61p-20, -0x1.770d25db1768ap-24,
    -0x1.db6bb15b4506p-29,  -0x1.c3b667644cd1ep-34, -0x1.d9de286a9e3adp-40, -0x1.d845775b19a1dp-49};
inline constexpr ir::Table kErf16F64C2{"erf.c2", kErf16F64C2Entries};
inline constexpr std::array kErf16F64C3Entries{
    -0x1.812746b03bddap-2, -0x1.d6a1b7f888f12p-3, 0x1.1e1432820dccep-5,  0x1.5211ba420f7c5p-3,
    0x1.0e1ae48377bf8p-3,  0x1.e93559f9b2fecp-5,  0x1.2a4bd5df0c7aap-6,  0x1.036a572e4379ep-8,
    0x1.1ca095f3a35fcp-11, 0x1.010622acacf66p-14, 0x1.0f17d9eb2261dp-18, 0x1.006d02dfa62cap-22,
    0x1.6398e8924de11p-27, 0x1.6ec2862a94cd1p-32, 0x1.a15ee21f91107p-38, 0x1.ccb82905eed77p-47};
inline constexpr ir::Table kErf16F64C3{"erf.c3", kErf16F64C3Entries};
inline constexpr std::array kErf16F64C4Entries{
    0x1.0bcd1ce4e8003p-34,  0x1.589a727a1fce2p-3,   0x1.2d023679ef05dp-3,   0x1.432074d54a156p-6,
    -0x1.80e3f4fd350ccp-5,  -0x1.43071d5b0fc19p-5,  -0x1.0f50140b499dp-6,   -0x1.26675cd970ep-8,
    -0x1.83e328b54ec36p-11, -0x1.934a1d57ca8fbp-14, -0x1.e4e3b6a1e193ap-18, -0x1.fde513908c722p-22,
    -0x1.84d2f1922bd38p-26, -0x1.b4ddaa2e1d3c6p-31, -0x1.108d750f81a91p-36, -0x1.4c2716d656a92p-45};
inline constexpr ir::Table kErf16F64C4{"erf.c4", kErf16F64C4Entries};
inline constexpr std::array kErf16F64C5Entries{
    0x1.ce2f210d6ccdp-4,   0x1.61d1478aa2499p-5,  -0x1.c59cebb9c66d4p-5, -0x1.e02a0fefb7728p-5,
    -0x1.5db84552786f1p-7, 0x1.96742c9153056p-7,  0x1.401b9c44bccdap-7,  0x1.d9b47505a615p-9,
    0x1.86e0882634df9p-11, 0x1.de109cdae7c1ep-14, 0x1.4c5950ebcca54p-17, 0x1.87f5e77fa39dp-21,
    0x1.4ac715fadd93p-25,  0x1.975db116dc186p-30, 0x1.152f826b7a3ecp-35, 0x1.787cfca937be6p-44};
inline constexpr ir::Table kErf16F64C5{"erf.c5", kErf16F64C5Entries};
inline constexpr std::array kErf16F64C6Entries{
    0x1.8a6a0e56bd65ap-25,  -0x1.9cb2a722669p-5,    -0x1.9b36de309f6d8p-6,  0x1.1ac2f170517b3p-6,
    0x1.26e2e13f2fa72p-6,   0x1.5082df163fc78p-9,   -0x1.929b9c43331c6p-9,  -0x1.08ec23da15f49p-9,
    -0x1.28829ccaefb4dp-11, -0x1.b8e14071bf8e6p-14, -0x1.6975df97878bap-17, -0x1.e383572293012p-21,
    -0x1.c6dbca3b78156p-25, -0x1.3977d33662609p-29, -0x1.77ac54dce3c2fp-35, -0x1.6380c4f382a52p-43};
inline constexpr ir::Table kErf16F64C6{"erf.c6", kErf16F64C6Entries};
inline constexpr std::array kErf16F64C7Entries{
    -0x1.b82f8dd23089bp-6, -0x1.390c64788a81ap-8, 0x1.31ba739eb84e1p-6,   0x1.0f14668a5ca28p-7,
    -0x1.5f99454527fe3p-8, -0x1.1df53aef82161p-8, -0x1.42e6a2beace54p-12, 0x1.65e5acc3dd1c4p-11,
    0x1.4df73837eda5p-12,  0x1.3fb052d6a5ad8p-14, 0x1.3e19d2ea1c9cdp-17,  0x1.e9bc507457f41p-21,
    0x1.0366c8e4ebf35p-24, 0x1.7e9d21179c4d9p-29, 0x1.03faeae2df4c4p-34,  0x1.fd21f6f3289e2p-43};
inline constexpr ir::Table kErf16F64C7{"erf.c7", kErf16F64C7Entries};
inline constexpr std::array kErf16F64C8Entries{
    0x1.8580593a5107ep-18,  0x1.70b6268faf389p-7,   0x1.dbfc25335633ep-10,  -0x1.8e93f1e3f1d2fp-8,
    -0x1.d67ba5ff2433cp-10, 0x1.9576a30227172p-10,  0x1.b5e6e5adf10bcp-11,  -0x1.8061e152b6907p-16,
    -0x1.026bc5944e2d8p-13, -0x1.692a1097990ffp-15, -0x1.c8d7e2c55d73p-18,  -0x1.9afdf1e94fecbp-21,
    -0x1.f7b97d61526d4p-25, -0x1.797fe5c1a0669p-30, -0x1.0ed52ed76b1e5p-31, -0x1.f0638af94b7d4p-42};
inline constexpr ir::Table kErf16F64C8{"erf.c8", kErf16F64C8Entries};
inline constexpr std::array kErf16F64C9Entries{
    0x1.5412c4a3e668fp-8,  -0x1.cf563688eff76p-16, -0x1.01f5235592ebcp-8,  -0x1.adc319c0b6c02p-15,
    0x1.b230c20b24a1bp-10, 0x1.89e99d6c0a145p-13,  -0x1.80bc17f271bddp-12, -0x1.f3bc1b269fe28p-14,
    0x1.733d7f4f4a18cp-16, 0x1.2fcc3968e288p-16,   0x1.0ac8c8e7a3f09p-18,  0x1.230ec362f8bbap-21,
    0x1.9702cb4414ae2p-25, 0x1.284a14cfd5a1p-28,   0x1.0af01b1b7de9bp-31,  -0x1.f3f59286d7dcfp-45};
inline constexpr ir::Table kErf16F64C9{"erf.c9", kErf16F64C9Entries};
inline constexpr std::array kErf16F64C10Entries{
    0x1.18fae553e43c5p-13,  -0x1.05e293f8ef9p-9,    0x1.241f623e9ce08p-12,  0x1.1e8b8ed178cbdp-10,
    -0x1.8ea34ac5852dbp-13, -0x1.6c140af52f866p-12, 0x1.53d5941d83833p-16,  0x1.1bf2ef314002dp-14,
    0x1.1759917c074f2p-17,  -0x1.41e41e06c6618p-18, -0x1.f1117945e1e2bp-20, -0x1.b6ce8fffb1af9p-22,
    -0x1.5fd524b054741p-26, -0x1.46808e8c67bcfp-25, 0x1.24810ae7e3ce8p-27,  -0x1.b0ab000126df8p-40};
inline constexpr ir::Table kErf16F64C10{"erf.c10", kErf16F64C10Entries};
inline constexpr std::array kErf16F64C11Entries{
    -0x1.305eeaf84ee1p-10,  0x1.23b379ab65e5p-13,   0x1.3908f0b7e5021p-11,  -0x1.c1c87796b9599p-13,
    -0x1.c634dd09cce85p-13, 0x1.724fe07d7efb1p-14,  0x1.b15fc2ad16b86p-15,  -0x1.b4a9f1bc56d37p-17,
    -0x1.163f8e3b8d38fp-17, 0x1.a6fbc485a1bd5p-28,  0x1.58aaf9d84861dp-21,  0x1.8b3ca54694756p-23,
    0x1.7dff13979bf1p-26,   -0x1.f75a6b5fb25f8p-27, -0x1.1fec841e77f0ep-28, -0x1.87eddfb8f6937p-40};
inline constexpr ir::Table kErf16F64C11{"erf.c11", kErf16F64C11Entries};
inline constexpr std::array kErf16F64C12Entries{
    0x1.70b03a90fa9aep-12,  0x1.2ef02d1d4d749p-12, -0x1.f43afaaa0481fp-14, -0x1.0419d19a16741p-13,
    0x1.58ff71b92e699p-14,  0x1.9c051078692d4p-16, -0x1.7ccb9113024d8p-16, -0x1.0726c5d636a28p-18,
    0x1.88c8c527e4cbbp-19,  0x1.435e49f495fbfp-21, -0x1.a91c4fbbf6294p-24, 0x1.60914f2f1e941p-21,
    -0x1.fdbecc97bf7dfp-24, 0x1.3e0dd911e84cap-22, -0x1.2f9cb3a1f91e5p-24, -0x1.dc348e158bcdcp-40};
inline constexpr ir::Table kErf16F64C12{"erf.c12", kErf16F64C12Entries};
inline constexpr std::array kErf16F64Columns{
    &kErf16F64C0, &kErf16F64C1, &kErf16F64C2, &kErf16F64C3,  &kErf16F64C4,  &kErf16F64C5, &kErf16F64C6,
    &kErf16F64C7, &kErf16F64C8, &kErf16F64C9, &kErf16F64C10, &kErf16F64C11, &kErf16F64C12};
inline constexpr Piecewise kErf16F64{.limit = 0x1.7cp2,
                                     .slope = 0x1.4ep1,
                                     .offset = 0x1.8p52,
                                     .index_shift = 0,
                                     .center = &kErf16F64Center,
                                     .columns = kErf16F64Columns};

// Error: 2^-53.6
inline constexpr std::array kErf4F64CenterEntries{0.0, 0x1.b12c73da3b33p0, 0x1.b3ee99d559dc2p1, 0x1.7cp2};
inline constexpr ir::Table kErf4F64Center{"erf.center", kErf4F64CenterEntries};
inline constexpr std::array kErf4F64C0Entries{0.0, 0x1.f7717047223afp-1, 0x1.ffffcef4db90ap-1, 0x1p0};
inline constexpr ir::Table kErf4F64C0{"erf.c0", kErf4F64C0Entries};
inline constexpr std::array kErf4F64C1Entries{0x1.20dd750429b6dp0, 0x1.07dac905157ep-4, 0x1.5b6bfd2a31d31p-17,
                                              0x1.3e29b040345c6p-51};
inline constexpr ir::Table kErf4F64C1{"erf.c1", kErf4F64C1Entries};
inline constexpr std::array kErf4F64C2Entries{0x1.49cc48cd82cf6p-48, -0x1.be76df045bd33p-4,
                                              -0x1.27ce272c92f24p-15, -0x1.d821d43ece713p-49};
inline constexpr ir::Table kErf4F64C2{"erf.c2", kErf4F64C2Entries};
inline constexpr std::array kErf4F64C3Entries{-0x1.812746b039696p-2, 0x1.9faf761ec3d83p-4,
                                              0x1.4155801a2bbb3p-14, 0x1.cf7228d7db49dp-47};
inline constexpr ir::Table kErf4F64C3{"erf.c3", kErf4F64C3Entries};
inline constexpr std::array kErf4F64C4Entries{0x1.2cea5faed6f74p-36, -0x1.95bb6062f3ba9p-5,
                                              -0x1.f1e2c0ba0d50dp-14, -0x1.36fe9427b8f8ep-45};
inline constexpr ir::Table kErf4F64C4{"erf.c4", kErf4F64C4Entries};
inline constexpr std::array kErf4F64C5Entries{0x1.ce2f2183f3395p-4, 0x1.933ad117a91ap-9,
                                              0x1.22ee83c6c7909p-13, 0x1.12ea5e885a4ddp-43};
inline constexpr ir::Table kErf4F64C5{"erf.c5", kErf4F64C5Entries};
inline constexpr std::array kErf4F64C6Entries{0x1.b4993ed505d68p-28, 0x1.77ec28ed1c054p-7,
                                              -0x1.07e476e4235c5p-13, 0x1.fe7030a95d32ap-43};
inline constexpr ir::Table kErf4F64C6{"erf.c6", kErf4F64C6Entries};
inline constexpr std::array kErf4F64C7Entries{-0x1.b82d2b317e83ep-6, -0x1.9b7c2cd084c97p-8,
                                              0x1.7707601b09cabp-14, 0x1.86f4adbbbc60ep-39};
inline constexpr ir::Table kErf4F64C7{"erf.c7", kErf4F64C7Entries};
inline constexpr std::array kErf4F64C8Entries{0x1.117c6ce04bcdap-21, 0x1.9ea1a98046d9ep-13,
                                              -0x1.9c6d8832262adp-15, 0x1.92934ab423255p-37};
inline constexpr ir::Table kErf4F64C8{"erf.c8", kErf4F64C8Entries};
inline constexpr std::array kErf4F64C9Entries{0x1.562bd51b36c54p-8, 0x1.2c8e2b6ff6588p-10,
                                              0x1.4c95638c4e513p-16, 0x1.61dca6fe09a74p-35};
inline constexpr ir::Table kErf4F64C9{"erf.c9", kErf4F64C9Entries};
inline constexpr std::array kErf4F64C10Entries{0x1.9717b7b6004f8p-17, -0x1.bbb54dec4fcc1p-12,
                                               -0x1.3f95ad779ccafp-18, 0x1.b977fa4bee033p-34};
inline constexpr ir::Table kErf4F64C10{"erf.c10", kErf4F64C10Entries};
inline constexpr std::array kErf4F64C11Entries{-0x1.d4df2a196febfp-11, -0x1.e1c437410b935p-15,
                                               -0x1.3cc1c60e18e2cp-22, 0x1.aaf7956135251p-33};
inline constexpr ir::Table kErf4F64C11{"erf.c11", kErf4F64C11Entries};
inline constexpr std::array kErf4F64C12Entries{0x1.a02d194a0db12p-14, 0x1.50d908805db39p-14,
                                               0x1.dd44aefbe5c2fp-21, 0x1.3a5b90ef98021p-32};
inline constexpr ir::Table kErf4F64C12{"erf.c12", kErf4F64C12Entries};
inline constexpr std::array kErf4F64C13Entries{-0x1.30c3761f6a976p-14, -0x1.ad9ff746d2b48p-17,
                                               -0x1.c776e36891fbep-22, 0x1.66b4de9676fd1p-32};
inline constexpr ir::Table kErf4F64C13{"erf.c13", kErf4F64C13Entries};
inline constexpr std::array kErf4F64C14Entries{0x1.308a468543fa9p-12, -0x1.f715b352f3878p-18,
                                               0x1.7f08f2c523c42p-24, 0x1.3a1ec0113cd83p-32};
inline constexpr ir::Table kErf4F64C14{"erf.c14", kErf4F64C14Entries};
inline constexpr std::array kErf4F64C15Entries{-0x1.6d727580e729bp-12, 0x1.b6ebc1ec61b51p-19,
                                               0x1.9cf74aa131154p-27, 0x1.a490d17105fdep-33};
inline constexpr ir::Table kErf4F64C15{"erf.c15", kErf4F64C15Entries};
inline constexpr std::array kErf4F64C16Entries{0x1.2d2bd73762c54p-12, 0x1.8e16066928a78p-23,
                                               -0x1.0ba548a55f867p-26, 0x1.a4aed547f64fdp-34};
inline constexpr ir::Table kErf4F64C16{"erf.c16", kErf4F64C16Entries};
inline constexpr std::array kErf4F64C17Entries{-0x1.74ad771ebb4d4p-13, -0x1.a35b3fcdbd1bep-22,
                                               0x1.520fde2ad63b3p-28, 0x1.31538b10aae98p-35};
inline constexpr ir::Table kErf4F64C17{"erf.c17", kErf4F64C17Entries};
inline constexpr std::array kErf4F64C18Entries{0x1.41aa07b82dd5dp-14, 0x1.b59e7f519c5cap-25,
                                               -0x1.71885c1d45413p-33, 0x1.2cf6f5a46785ep-37};
inline constexpr ir::Table kErf4F64C18{"erf.c18", kErf4F64C18Entries};
inline constexpr std::array kErf4F64C19Entries{-0x1.541d34f13aff5p-16, 0x1.b3fb6d8eb021ep-26,
                                               -0x1.da2daa1160694p-32, 0x1.6824c2be4b94dp-40};
inline constexpr ir::Table kErf4F64C19{"erf.c19", kErf4F64C19Entries};
inline constexpr std::array kErf4F64C20Entries{0x1.4a9a0358018e9p-19, -0x1.e1724ab0c9817p-28,
                                               0x1.0e0c7d786cddep-33, 0x1.6a40454d261b5p-44};
inline constexpr ir::Table kErf4F64C20{"erf.c20", kErf4F64C20Entries};
inline constexpr std::array kErf4F64Columns{
    &kErf4F64C0,  &kErf4F64C1,  &kErf4F64C2,  &kErf4F64C3,  &kErf4F64C4,  &kErf4F64C5,  &kErf4F64C6,
    &kErf4F64C7,  &kErf4F64C8,  &kErf4F64C9,  &kErf4F64C10, &kErf4F64C11, &kErf4F64C12, &kErf4F64C13,
    &kErf4F64C14, &kErf4F64C15, &kErf4F64C16, &kErf4F64C17, &kErf4F64C18, &kErf4F64C19, &kErf4F64C20};
inline constexpr Piecewise kErf4F64{.limit = 0x1.7cp2,
                                    .slope = 0x1.2dap-1,
                                    .offset = 0x1.8p52,
                                    .index_shift = 0,
                                    .center = &kErf4F64Center,
                                    .columns = kErf4F64Columns};

// Error: 2^-24.5
inline constexpr std::array kErfTangentF32{0x1.06eba8p-3, 0x1.5e6f12p-2,   0x1.49a1aap-4,
                                           0x1.9cc2d4p-7, 0x1.7d5a34p-10,  0x1.912b12p-14,
                                           0x1.9cd1fp-16, -0x1.9bf6a6p-20, 0x1.d06618p-23};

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

}  // namespace shapejit::math
