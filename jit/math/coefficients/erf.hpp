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

// Error: 2^-24
inline constexpr std::array kNormalTail32CenterEntries{
    0.0F,           0x1.b89402p-4F, 0x1.b72e0ap-3F, 0x1.498bd6p-2F, 0x1.b80a54p-2F, 0x1.129f32p-1F,
    0x1.49a07cp-1F, 0x1.81f9fap-1F, 0x1.d2be2ep-1F, 0x1.202426p0F,  0x1.579d0cp0F,  0x1.8e4c96p0F,
    0x1.c790fep0F,  0x1.fdcaa8p0F,  0x1.1a5076p1F,  0x1.34b902p1F,  0x1.600752p1F,  0x1.962872p1F,
    0x1.cd57c6p1F,  0x1.02a7ccp2F,  0x1.1d56b4p2F,  0x1.396062p2F,  0x1.55accp2F,   0x1.7034b6p2F,
    0x1.996666p2F,  0x1.cedb6ep2F,  0x1.037ddap3F,  0x1.205212p3F,  0x1.3b057ep3F,  0x1.57a6bap3F,
    0x1.72a63p3F,   0x1.8p3F};
inline constexpr ir::Table kNormalTail32Center{"normal_tail.center", kNormalTail32CenterEntries};
inline constexpr std::array kNormalTail32C0Entries{
    0x1p-1F,        0x1.d6dbfap-2F, 0x1.b2f326p-2F, 0x1.931bb6p-2F,
    0x1.76c24ap-2F, 0x1.5dd204p-2F, 0x1.475cd8p-2F, 0x1.32c0ap-2F,
    0x1.18ce08p-2F, 0x1.f64cc2p-3F, 0x1.c48116p-3F, 0x1.9b5534p-3F,
    0x1.76e02cp-3F, 0x1.596272p-3F, 0x1.3f972ep-3F, 0x1.29e644p-3F,
    0x1.0bb4cap-3F, 0x1.da67f4p-4F, 0x1.a873e2p-4F, 0x1.7f1e4ap-4F,
    0x1.5e548ep-4F, 0x1.414238p-4F, 0x1.284fd4p-4F, 0x1.14203p-4F,
    0x1.f33acap-5F, 0x1.bbb446p-5F, 0x1.8d26ccp-5F, 0x1.6668f6p-5F,
    0x1.48a76p-5F,  0x1.2dbf88p-5F, 0x1.1818c4p-5F, 0.0F};
inline constexpr ir::Table kNormalTail32C0{"normal_tail.c0", kNormalTail32C0Entries};
inline constexpr std::array kNormalTail32C1Entries{
    -0x1.988454p-2F, -0x1.65deaap-2F, -0x1.3b3eaap-2F, -0x1.16c99ep-2F,
    -0x1.eef21cp-3F, -0x1.b9c452p-3F, -0x1.8b851ap-3F, -0x1.62896cp-3F,
    -0x1.3110ecp-3F, -0x1.f756a2p-4F, -0x1.a3542p-4F,  -0x1.621e36p-4F,
    -0x1.2bd7c4p-4F, -0x1.027cf8p-4F, -0x1.c09ab8p-5F, -0x1.8a1ff8p-5F,
    -0x1.43206ep-5F, -0x1.017334p-5F, -0x1.a0f35ap-6F, -0x1.56cadp-6F,
    -0x1.209896p-6F, -0x1.e82d0ap-7F, -0x1.a14134p-7F, -0x1.6ba66p-7F,
    -0x1.2a804p-7F,  -0x1.d99f72p-8F, -0x1.7cb4fcp-8F, -0x1.36d5d6p-8F,
    -0x1.05d4bp-8F,  -0x1.ba1732p-9F, -0x1.7d59aap-9F, 0.0F};
inline constexpr ir::Table kNormalTail32C1{"normal_tail.c1", kNormalTail32C1Entries};
inline constexpr std::array kNormalTail32C2Entries{
    0x1.00004p-2F,   0x1.b05d66p-3F,  0x1.6f596p-3F,   0x1.396232p-3F,
    0x1.0c69b6p-3F,  0x1.ceb122p-4F,  0x1.9016dap-4F,  0x1.5a3b4ep-4F,
    0x1.1b82aep-4F,  0x1.b6115p-5F,   0x1.562afp-5F,   0x1.0fb5a4p-5F,
    0x1.b05376p-6F,  0x1.600b74p-6F,  0x1.20ed2cp-6F,  0x1.e20576p-7F,
    0x1.6c4c4p-7F,   0x1.07c954p-7F,  0x1.86092ep-8F,  0x1.26284ap-8F,
    0x1.ca8e1p-9F,   0x1.676b84p-9F,  0x1.1dd06ap-9F,  0x1.d3658cp-10F,
    0x1.5dbf4ep-10F, 0x1.f14698p-11F, 0x1.680b8ep-11F, 0x1.0a927ep-11F,
    0x1.9d3e7cp-12F, 0x1.413de4p-12F, 0x1.01c8fcp-12F, 0.0F};
inline constexpr ir::Table kNormalTail32C2{"normal_tail.c2", kNormalTail32C2Entries};
inline constexpr std::array kNormalTail32C3Entries{
    -0x1.104db6p-3F,  -0x1.be7a0cp-4F,  -0x1.70101cp-4F,  -0x1.30a8f2p-4F,
    -0x1.fa6fbcp-5F,  -0x1.a7ccb2p-5F,  -0x1.63d4e6p-5F,  -0x1.2ad67ep-5F,
    -0x1.d5cae2p-6F,  -0x1.56fea4p-6F,  -0x1.faa618p-7F,  -0x1.7d338cp-7F,
    -0x1.1f0bd2p-7F,  -0x1.bc69a6p-8F,  -0x1.5afa4p-8F,   -0x1.14345ap-8F,
    -0x1.84d256p-9F,  -0x1.01cf0cp-9F,  -0x1.5e4686p-10F, -0x1.e74934p-11F,
    -0x1.612806p-11F, -0x1.0180c8p-11F, -0x1.7e3dfep-12F, -0x1.25fe12p-12F,
    -0x1.93c4ap-13F,  -0x1.01dec2p-13F, -0x1.511d0ep-14F, -0x1.c57096p-15F,
    -0x1.43ceb8p-15F, -0x1.d00534p-16F, -0x1.5aae28p-16F, 0.0F};
inline constexpr ir::Table kNormalTail32C3{"normal_tail.c3", kNormalTail32C3Entries};
inline constexpr std::array kNormalTail32C4Entries{
    0x1.ef8db2p-5F,  0x1.998d68p-5F,  0x1.464e6cp-5F,  0x1.0d4d16p-5F,
    0x1.aca0a4p-6F,  0x1.5a87dcp-6F,  0x1.1ca31ep-6F,  0x1.d83f5p-7F,
    0x1.6031e8p-7F,  0x1.e913f8p-8F,  0x1.591f4cp-8F,  0x1.ecf96ep-9F,
    0x1.64e03p-9F,   0x1.069d82p-9F,  0x1.8a5278p-10F, 0x1.27ff9ap-10F,
    0x1.8b84f2p-11F, 0x1.e04ddp-12F,  0x1.2d920cp-12F, 0x1.8758a8p-13F,
    0x1.067b98p-13F, 0x1.674d3ap-14F, 0x1.f8a9fcp-15F, 0x1.66d628p-15F,
    0x1.c6ac82p-16F, 0x1.02c4bep-16F, 0x1.35089ep-17F, 0x1.8221d8p-18F,
    0x1.f4f6bep-19F, 0x1.4fa57ap-19F, 0x1.d2f4b2p-20F, 0.0F};
inline constexpr ir::Table kNormalTail32C4{"normal_tail.c4", kNormalTail32C4Entries};
inline constexpr std::array kNormalTail32Columns{&kNormalTail32C0, &kNormalTail32C1, &kNormalTail32C2,
                                                 &kNormalTail32C3, &kNormalTail32C4};
inline constexpr Piecewise kNormalTail32{.limit = 0x1.8p3,
                                         .slope = 0x1.298p1,
                                         .offset = 0x1.1p1,
                                         .index_shift = 20,
                                         .center = &kNormalTail32Center,
                                         .columns = kNormalTail32Columns};

// Error: 2^-24.1
inline constexpr std::array kNormalTail8CenterEntries{0.0F,          0x1.1ec0e4p-1F, 0x1.64862cp0F,
                                                      0x1.412f7ep1F, 0x1.0bfb42p2F,  0x1.999a0cp2F,
                                                      0x1.37803ep3F, 0x1.8p3F};
inline constexpr ir::Table kNormalTail8Center{"normal_tail.center", kNormalTail8CenterEntries};
inline constexpr std::array kNormalTail8C0Entries{
    0x1p-1F,        0x1.58a6ap-2F,  0x1.ba24dcp-3F, 0x1.20957p-3F,
    0x1.73026ap-4F, 0x1.f2fe98p-5F, 0x1.4c4b44p-5F, 0.0F};
inline constexpr ir::Table kNormalTail8C0{"normal_tail.c0", kNormalTail8C0Entries};
inline constexpr std::array kNormalTail8C1Entries{
    -0x1.988454p-2F, -0x1.aefadp-3F,  -0x1.928b54p-4F, -0x1.739b42p-5F,
    -0x1.424abcp-6F, -0x1.2a3a12p-7F, -0x1.0b9b66p-8F, 0.0F};
inline constexpr ir::Table kNormalTail8C1{"normal_tail.c1", kNormalTail8C1Entries};
inline constexpr std::array kNormalTail8C2Entries{
    0x1.00004cp-2F, 0x1.bfecd2p-4F,  0x1.43ad6ap-5F,  0x1.bbc13ep-7F,
    0x1.0d1252p-8F, 0x1.5d45e8p-10F, 0x1.aadec2p-12F, 0.0F};
inline constexpr ir::Table kNormalTail8C2{"normal_tail.c2", kNormalTail8C2Entries};
inline constexpr std::array kNormalTail8C3Entries{
    -0x1.106928p-3F,  -0x1.9764dap-5F,  -0x1.d86a8ep-7F, -0x1.f13e3p-9F,
    -0x1.b168cap-11F, -0x1.913c2ap-13F, -0x1.513c7p-15F, 0.0F};
inline constexpr ir::Table kNormalTail8C3{"normal_tail.c3", kNormalTail8C3Entries};
inline constexpr std::array kNormalTail8C4Entries{
    0x1.019d44p-4F,  0x1.4dce12p-6F,  0x1.3e22ep-8F,   0x1.078c32p-10F,
    0x1.5119dcp-13F, 0x1.c44be2p-16F, 0x1.0759bap-18F, 0.0F};
inline constexpr ir::Table kNormalTail8C4{"normal_tail.c4", kNormalTail8C4Entries};
inline constexpr std::array kNormalTail8C5Entries{
    -0x1.d9d68ep-6F,  -0x1.f65eb8p-8F,  -0x1.911b32p-10F, -0x1.0a3204p-12F,
    -0x1.fdeea2p-16F, -0x1.f55624p-19F, -0x1.999f0ep-22F, 0.0F};
inline constexpr ir::Table kNormalTail8C5{"normal_tail.c5", kNormalTail8C5Entries};
inline constexpr std::array kNormalTail8C6Entries{
    0x1.14f398p-6F,  0x1.651604p-9F,  0x1.f2d226p-12F, 0x1.0a226p-14F,
    0x1.952366p-18F, 0x1.1d188ap-21F, 0x1.57bb6ap-25F, 0.0F};
inline constexpr ir::Table kNormalTail8C6{"normal_tail.c6", kNormalTail8C6Entries};
inline constexpr std::array kNormalTail8C7Entries{
    -0x1.521046p-7F,  -0x1.cc5168p-11F, -0x1.14d488p-13F, -0x1.ef862ap-17F,
    -0x1.211138p-20F, -0x1.302ddp-24F,  -0x1.fbfef6p-29F, 0.0F};
inline constexpr ir::Table kNormalTail8C7{"normal_tail.c7", kNormalTail8C7Entries};
inline constexpr std::array kNormalTail8Columns{&kNormalTail8C0, &kNormalTail8C1, &kNormalTail8C2,
                                                &kNormalTail8C3, &kNormalTail8C4, &kNormalTail8C5,
                                                &kNormalTail8C6, &kNormalTail8C7};
inline constexpr Piecewise kNormalTail8{.limit = 0x1.8p3,
                                        .slope = 0x1.caep0,
                                        .offset = 0x1.4p1,
                                        .index_shift = 22,
                                        .center = &kNormalTail8Center,
                                        .columns = kNormalTail8Columns};

}  // namespace shapejit::math
