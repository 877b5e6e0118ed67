// Written by generate.sh from normal.sollya. Each error is that of the approximation in exact arithmetic.
#pragma once

#include "math/polynomial.hpp"

namespace shapejit::math {

// Error: 2^-24.3
inline constexpr std::array kNormalTail32F32CenterEntries{
    0.0F,          0x1.8a598ap-2F, 0x1.8be3e4p-1F, 0x1.288e7ep0F, 0x1.8bb298p0F, 0x1.ed2d88p0F, 0x1.27543ep1F,
    0x1.5a26b4p1F, 0x1.8aa37ap1F,  0x1.baab2ep1F,  0x1.ecd11ep1F, 0x1.0e5238p2F, 0x1.287cp2F,   0x1.3ff098p2F,
    0x1.58e336p2F, 0x1.723e94p2F,  0x1.89945ep2F,  0x1.a33382p2F, 0x1.bcf176p2F, 0x1.d58c48p2F, 0x1.ebf974p2F,
    0x1.0208aap3F, 0x1.0f3f72p3F,  0x1.1c8bccp3F,  0x1.26f7d2p3F, 0x1.354a0ap3F, 0x1.3f7872p3F, 0x1.4d0ebap3F,
    0x1.584c4p3F,  0x1.65e728p3F,  0x1.71e228p3F,  0x1.78p3F};
inline constexpr ir::Table kNormalTail32F32Center{"normal_tail.center", kNormalTail32F32CenterEntries};
inline constexpr std::array kNormalTail32F32C0Entries{
    0x1p-1F,         0x1.667b1cp-2F,  0x1.c1ef8ep-3F,   0x1.f9391ap-4F,
    0x1.f47176p-5F,  0x1.babc82p-6F,  0x1.58b9ecp-7F,   0x1.c09358p-9F,
    0x1.0c7f28p-10F, 0x1.1cf2eap-12F, 0x1.ef27d8p-15F,  0x1.931312p-17F,
    0x1.e4bc9cp-20F, 0x1.354b5ep-22F, 0x1.308694p-25F,  0x1.f21856p-29F,
    0x1.aad35cp-32F, 0x1.fa09b2p-36F, 0x1.fa00eap-40F,  0x1.ed0598p-44F,
    0x1.0f211cp-47F, 0x1.ab3086p-52F, 0x1.ac1cbep-57F,  0x1.621498p-62F,
    0x1.1e8c7cp-66F, 0x1.ffe46cp-73F, 0x1.5c578ep-77F,  0x1.1a0f6p-83F,
    0x1.a86ee6p-89F, 0x1.ecac82p-96F, 0x1.b0305ap-102F, 0.0F};
inline constexpr ir::Table kNormalTail32F32C0{"normal_tail.c0", kNormalTail32F32C0Entries};
inline constexpr std::array kNormalTail32F32C1Entries{
    -0x1.26aec2p0F, -0x1.86cca6p0F, -0x1.f15e0ep0F, -0x1.3154dp1F,
    -0x1.6d32a2p1F, -0x1.aa4112p1F, -0x1.e8fd54p1F, -0x1.15e55ap2F,
    -0x1.364776p2F, -0x1.56c018p2F, -0x1.78fceap2F, -0x1.99e5b2p2F,
    -0x1.be2344p2F, -0x1.decc7ep2F, -0x1.00d7b4p3F, -0x1.12a31ap3F,
    -0x1.230fdcp3F, -0x1.35246ep3F, -0x1.475962p3F, -0x1.58c9p3F,
    -0x1.68b3c8p3F, -0x1.79d356p3F, -0x1.8ca1dcp3F, -0x1.9f94d4p3F,
    -0x1.ae7224p3F, -0x1.c2e3acp3F, -0x1.d16f3p3F,  -0x1.e4db94p3F,
    -0x1.f4efbep3F, -0x1.04345ap4F, -0x1.0cc85cp4F, 0.0F};
inline constexpr ir::Table kNormalTail32F32C1{"normal_tail.c1", kNormalTail32F32C1Entries};
inline constexpr std::array kNormalTail32F32C2Entries{
    -0x1.d63eeep-2F, -0x1.07046ep-1F, -0x1.1d376ap-1F, -0x1.2e48aep-1F,
    -0x1.3b7accp-1F, -0x1.4578aep-1F, -0x1.4d3886p-1F, -0x1.538146p-1F,
    -0x1.583672p-1F, -0x1.5befe4p-1F, -0x1.5f102ap-1F, -0x1.617bfcp-1F,
    -0x1.63a604p-1F, -0x1.65401cp-1F, -0x1.66ad56p-1F, -0x1.67e492p-1F,
    -0x1.68d7ep-1F,  -0x1.69bc5ap-1F, -0x1.6a8068p-1F, -0x1.6b223ep-1F,
    -0x1.6ba36p-1F,  -0x1.6c1d9ep-1F, -0x1.6c9344p-1F, -0x1.6cfb0ap-1F,
    -0x1.6d4344p-1F, -0x1.6d9c3cp-1F, -0x1.6dd47cp-1F, -0x1.6e18a4p-1F,
    -0x1.6e4b58p-1F, -0x1.6e8276p-1F, -0x1.6eaebp-1F,  0.0F};
inline constexpr ir::Table kNormalTail32F32C2{"normal_tail.c2", kNormalTail32F32C2Entries};
inline constexpr std::array kNormalTail32F32C3Entries{
    -0x1.ad6588p-5F,  -0x1.584724p-5F,  -0x1.0c5f72p-5F,  -0x1.9de87ap-6F,
    -0x1.3dcf12p-6F,  -0x1.eb736cp-7F,  -0x1.7e8018p-7F,  -0x1.29406cp-7F,
    -0x1.d8911ap-8F,  -0x1.7bb906p-8F,  -0x1.318ac2p-8F,  -0x1.f5a64ep-9F,
    -0x1.96a3ecp-9F,  -0x1.55fb2ep-9F,  -0x1.1d30fep-9F,  -0x1.e1782cp-10F,
    -0x1.9b9c46p-10F, -0x1.5bd9cap-10F, -0x1.2f614ap-10F, -0x1.0359b4p-10F,
    -0x1.d3d42cp-11F, -0x1.950812p-11F, -0x1.68de12p-11F, -0x1.3190dp-11F,
    -0x1.10ff38p-11F, -0x1.e08f78p-12F, -0x1.b2129cp-12F, -0x1.893244p-12F,
    -0x1.7d277ep-12F, -0x1.6dcd1p-12F,  -0x1.4496c4p-12F, 0.0F};
inline constexpr ir::Table kNormalTail32F32C3{"normal_tail.c3", kNormalTail32F32C3Entries};
inline constexpr std::array kNormalTail32F32C4Entries{
    0x1.c313cep-8F,   0x1.a7548p-8F,    0x1.643cc8p-8F,   0x1.1aa3e2p-8F,
    0x1.b21366p-9F,   0x1.4868ccp-9F,   0x1.ed7104p-10F,  0x1.74dd4cp-10F,
    0x1.1946f4p-10F,  0x1.b12b94p-11F,  0x1.4b9b96p-11F,  0x1.08d6f8p-11F,
    0x1.9d439ap-12F,  0x1.444352p-12F,  0x1.fd58bep-13F,  0x1.8fe5dep-13F,
    0x1.490e18p-13F,  0x1.2026d2p-13F,  0x1.5a0baap-14F,  0x1.cddep-14F,
    0x1.a40f0ep-14F,  0x1.d292d6p-15F,  0x1.8f00cap-15F,  0x1.71fd78p-14F,
    -0x1.04d00ap-16F, 0x1.6619bcp-14F,  -0x1.ff549cp-16F, 0x1.57b538p-15F,
    0x1.0db792p-14F,  -0x1.062a5ep-14F, -0x1.12c868p-18F, 0.0F};
inline constexpr ir::Table kNormalTail32F32C4{"normal_tail.c4", kNormalTail32F32C4Entries};
inline constexpr std::array kNormalTail32F32Columns{
    &kNormalTail32F32C0, &kNormalTail32F32C1, &kNormalTail32F32C2, &kNormalTail32F32C3, &kNormalTail32F32C4};
inline constexpr Piecewise kNormalTail32F32{.limit = 0x1.78p3,
                                            .slope = 0x1.4c6p1,
                                            .offset = 0x1.8p23,
                                            .index_shift = 0,
                                            .center = &kNormalTail32F32Center,
                                            .columns = kNormalTail32F32Columns};

// Error: 2^-24
inline constexpr std::array kScaledTail32F32CenterEntries{
    0.0F,           0x1.b89402p-4F, 0x1.b72e0ap-3F, 0x1.498bd6p-2F, 0x1.b80a54p-2F, 0x1.129f32p-1F,
    0x1.49a07cp-1F, 0x1.81f9fap-1F, 0x1.d2be2ep-1F, 0x1.202426p0F,  0x1.579d0cp0F,  0x1.8e4c96p0F,
    0x1.c790fep0F,  0x1.fdcaa8p0F,  0x1.1a5076p1F,  0x1.34b902p1F,  0x1.600752p1F,  0x1.962872p1F,
    0x1.cd57c6p1F,  0x1.02a7ccp2F,  0x1.1d56b4p2F,  0x1.396062p2F,  0x1.55accp2F,   0x1.7034b6p2F,
    0x1.996666p2F,  0x1.cedb6ep2F,  0x1.037ddap3F,  0x1.205212p3F,  0x1.3b057ep3F,  0x1.57a6bap3F,
    0x1.72a63p3F,   0x1.8p3F};
inline constexpr ir::Table kScaledTail32F32Center{"scaled_tail.center", kScaledTail32F32CenterEntries};
inline constexpr std::array kScaledTail32F32C0Entries{
    0x1p-1F,        0x1.d6dbfap-2F, 0x1.b2f326p-2F, 0x1.931bb6p-2F,
    0x1.76c24ap-2F, 0x1.5dd204p-2F, 0x1.475cd8p-2F, 0x1.32c0ap-2F,
    0x1.18ce08p-2F, 0x1.f64cc2p-3F, 0x1.c48116p-3F, 0x1.9b5534p-3F,
    0x1.76e02cp-3F, 0x1.596272p-3F, 0x1.3f972ep-3F, 0x1.29e644p-3F,
    0x1.0bb4cap-3F, 0x1.da67f4p-4F, 0x1.a873e2p-4F, 0x1.7f1e4ap-4F,
    0x1.5e548ep-4F, 0x1.414238p-4F, 0x1.284fd4p-4F, 0x1.14203p-4F,
    0x1.f33acap-5F, 0x1.bbb446p-5F, 0x1.8d26ccp-5F, 0x1.6668f6p-5F,
    0x1.48a76p-5F,  0x1.2dbf88p-5F, 0x1.1818c4p-5F, 0.0F};
inline constexpr ir::Table kScaledTail32F32C0{"scaled_tail.c0", kScaledTail32F32C0Entries};
inline constexpr std::array kScaledTail32F32C1Entries{
    -0x1.988454p-2F, -0x1.65deaap-2F, -0x1.3b3eaap-2F, -0x1.16c99ep-2F,
    -0x1.eef21cp-3F, -0x1.b9c452p-3F, -0x1.8b851ap-3F, -0x1.62896cp-3F,
    -0x1.3110ecp-3F, -0x1.f756a2p-4F, -0x1.a3542p-4F,  -0x1.621e36p-4F,
    -0x1.2bd7c4p-4F, -0x1.027cf8p-4F, -0x1.c09ab8p-5F, -0x1.8a1ff8p-5F,
    -0x1.43206ep-5F, -0x1.017334p-5F, -0x1.a0f35ap-6F, -0x1.56cadp-6F,
    -0x1.209896p-6F, -0x1.e82d0ap-7F, -0x1.a14134p-7F, -0x1.6ba66p-7F,
    -0x1.2a804p-7F,  -0x1.d99f72p-8F, -0x1.7cb4fcp-8F, -0x1.36d5d6p-8F,
    -0x1.05d4bp-8F,  -0x1.ba1732p-9F, -0x1.7d59aap-9F, 0.0F};
inline constexpr ir::Table kScaledTail32F32C1{"scaled_tail.c1", kScaledTail32F32C1Entries};
inline constexpr std::array kScaledTail32F32C2Entries{
    0x1.00004p-2F,   0x1.b05d66p-3F,  0x1.6f596p-3F,   0x1.396232p-3F,
    0x1.0c69b6p-3F,  0x1.ceb122p-4F,  0x1.9016dap-4F,  0x1.5a3b4ep-4F,
    0x1.1b82aep-4F,  0x1.b6115p-5F,   0x1.562afp-5F,   0x1.0fb5a4p-5F,
    0x1.b05376p-6F,  0x1.600b74p-6F,  0x1.20ed2cp-6F,  0x1.e20576p-7F,
    0x1.6c4c4p-7F,   0x1.07c954p-7F,  0x1.86092ep-8F,  0x1.26284ap-8F,
    0x1.ca8e1p-9F,   0x1.676b84p-9F,  0x1.1dd06ap-9F,  0x1.d3658cp-10F,
    0x1.5dbf4ep-10F, 0x1.f14698p-11F, 0x1.680b8ep-11F, 0x1.0a927ep-11F,
    0x1.9d3e7cp-12F, 0x1.413de4p-12F, 0x1.01c8fcp-12F, 0.0F};
inline constexpr ir::Table kScaledTail32F32C2{"scaled_tail.c2", kScaledTail32F32C2Entries};
inline constexpr std::array kScaledTail32F32C3Entries{
    -0x1.104db6p-3F,  -0x1.be7a0cp-4F,  -0x1.70101cp-4F,  -0x1.30a8f2p-4F,
    -0x1.fa6fbcp-5F,  -0x1.a7ccb2p-5F,  -0x1.63d4e6p-5F,  -0x1.2ad67ep-5F,
    -0x1.d5cae2p-6F,  -0x1.56fea4p-6F,  -0x1.faa618p-7F,  -0x1.7d338cp-7F,
    -0x1.1f0bd2p-7F,  -0x1.bc69a6p-8F,  -0x1.5afa4p-8F,   -0x1.14345ap-8F,
    -0x1.84d256p-9F,  -0x1.01cf0cp-9F,  -0x1.5e4686p-10F, -0x1.e74934p-11F,
    -0x1.612806p-11F, -0x1.0180c8p-11F, -0x1.7e3dfep-12F, -0x1.25fe12p-12F,
    -0x1.93c4ap-13F,  -0x1.01dec2p-13F, -0x1.511d0ep-14F, -0x1.c57096p-15F,
    -0x1.43ceb8p-15F, -0x1.d00534p-16F, -0x1.5aae28p-16F, 0.0F};
inline constexpr ir::Table kScaledTail32F32C3{"scaled_tail.c3", kScaledTail32F32C3Entries};
inline constexpr std::array kScaledTail32F32C4Entries{
    0x1.ef8db2p-5F,  0x1.998d68p-5F,  0x1.464e6cp-5F,  0x1.0d4d16p-5F,
    0x1.aca0a4p-6F,  0x1.5a87dcp-6F,  0x1.1ca31ep-6F,  0x1.d83f5p-7F,
    0x1.6031e8p-7F,  0x1.e913f8p-8F,  0x1.591f4cp-8F,  0x1.ecf96ep-9F,
    0x1.64e03p-9F,   0x1.069d82p-9F,  0x1.8a5278p-10F, 0x1.27ff9ap-10F,
    0x1.8b84f2p-11F, 0x1.e04ddp-12F,  0x1.2d920cp-12F, 0x1.8758a8p-13F,
    0x1.067b98p-13F, 0x1.674d3ap-14F, 0x1.f8a9fcp-15F, 0x1.66d628p-15F,
    0x1.c6ac82p-16F, 0x1.02c4bep-16F, 0x1.35089ep-17F, 0x1.8221d8p-18F,
    0x1.f4f6bep-19F, 0x1.4fa57ap-19F, 0x1.d2f4b2p-20F, 0.0F};
inline constexpr ir::Table kScaledTail32F32C4{"scaled_tail.c4", kScaledTail32F32C4Entries};
inline constexpr std::array kScaledTail32F32Columns{
    &kScaledTail32F32C0, &kScaledTail32F32C1, &kScaledTail32F32C2, &kScaledTail32F32C3, &kScaledTail32F32C4};
inline constexpr Piecewise kScaledTail32F32{.limit = 0x1.8p3,
                                            .slope = 0x1.298p1,
                                            .offset = 0x1.1p1,
                                            .index_shift = 20,
                                            .center = &kScaledTail32F32Center,
                                            .columns = kScaledTail32F32Columns};

// Error: 2^-25.2
inline constexpr std::array kScaledTailF32Numerator{0x1p-1, 0x1.ba17c6p-2, 0x1.6d551cp-3, 0x1.3f7e1cp-5,
                                                    0x1.fbcb98p-9};
inline constexpr std::array kScaledTailF32Denominator{0x1p0,         0x1.a94e1p0,   0x1.2ead38p0,
                                                      0x1.d3a04ap-2, 0x1.907602p-4, 0x1.3e352p-7};
inline constexpr Rational kScaledTailF32{kScaledTailF32Numerator, kScaledTailF32Denominator};

// Error: 2^-55.2
inline constexpr std::array kScaledTail16F64CenterEntries{0.0,
                                                          0x1.70eb88cbf033bp-1,
                                                          0x1.6e681f98983c5p0,
                                                          0x1.13d09b1ba5853p1,
                                                          0x1.9ebb6c12ab9fcp1,
                                                          0x1.2b175687b830dp2,
                                                          0x1.851dcd03f313p2,
                                                          0x1.e1432443802dfp2,
                                                          0x1.35af92d995011p3,
                                                          0x1.926d266afeec4p3,
                                                          0x1.ecf64e45a7acbp3,
                                                          0x1.24fb55180e5cap4,
                                                          0x1.6aa02277ebe4bp4,
                                                          0x1.c4f2b71d152fp4,
                                                          0x1.1113357f76205p5,
                                                          0x1.28p5};
inline constexpr ir::Table kScaledTail16F64Center{"scaled_tail.center", kScaledTail16F64CenterEntries};
inline constexpr std::array kScaledTail16F64C0Entries{0x1p-1,
                                                      0x1.38c15b31132a5p-2,
                                                      0x1.b27e34748370ep-3,
                                                      0x1.45613937c3efp-3,
                                                      0x1.d1edce6f4fc3ap-4,
                                                      0x1.4f764d9ed5468p-4,
                                                      0x1.0603f6230d318p-4,
                                                      0x1.ab4c525c4097ep-5,
                                                      0x1.4e33c3ac2ba5fp-5,
                                                      0x1.0242ef18984fdp-5,
                                                      0x1.a6871de0673c2p-6,
                                                      0x1.63e57fb894853p-6,
                                                      0x1.1fd6e1520b789p-6,
                                                      0x1.cd33bed208b2cp-7,
                                                      0x1.7ea51f311d05ap-7,
                                                      0.0};
inline constexpr ir::Table kScaledTail16F64C0{"scaled_tail.c0", kScaledTail16F64C0Entries};
inline constexpr std::array kScaledTail16F64C1Entries{
    -0x1.9884533d43651p-2,  -0x1.6e52f2c565f6ep-3,  -0x1.864efd2cbbbd8p-4,  -0x1.cf9df516eaaadp-5,
    -0x1.f1a7a9d35283dp-6,  -0x1.096919030333fp-6,  -0x1.4839be3cee254p-7,  -0x1.b7c5c74798ce2p-8,
    -0x1.0ea8bd878155bp-8,  -0x1.448d437b2eba1p-9,  -0x1.b33904343d5dp-10,  -0x1.35253ddb1fea8p-10,
    -0x1.94d72217b4bb8p-11, -0x1.0404c0ea7390bp-11, -0x1.661b077b73525p-12, 0.0};
inline constexpr ir::Table kScaledTail16F64C1{"scaled_tail.c1", kScaledTail16F64C1Entries};
inline constexpr std::array kScaledTail16F64C2Entries{
    0x1.0000000000098p-2,  0x1.698e92f1e533bp-4,  0x1.3658bab000a09p-5,  0x1.2e83f5d424b54p-6,
    0x1.f68882ab2eaf2p-8,  0x1.9605b410d7a53p-9,  0x1.921f8cda9f23fp-10, 0x1.bdab23c0e5c19p-11,
    0x1.b21d92f18fc13p-12, 0x1.956a57da06a7ep-13, 0x1.be7a7424e82aap-14, 0x1.0bc17249f3036p-14,
    0x1.1c27bb857e00dp-15, 0x1.24d3b8c7106a1p-16, 0x1.4edabe075cc01p-17, 0.0};
inline constexpr ir::Table kScaledTail16F64C2{"scaled_tail.c2", kScaledTail16F64C2Entries};
inline constexpr std::array kScaledTail16F64C3Entries{
    -0x1.1058377e34608p-3,  -0x1.3ac0baec66e4ep-5,  -0x1.c0913175aee9fp-7,  -0x1.6f29d959eecc7p-8,
    -0x1.e32711404e626p-10, -0x1.2d181a755ca9ap-11, -0x1.e2727e37d2251p-13, -0x1.bd013a3e1a202p-14,
    -0x1.58d674589d5bcp-15, -0x1.f772508f652c3p-17, -0x1.c82fd5dbb3e35p-18, -0x1.ce7a8ce2c4bafp-19,
    -0x1.8e228e3becd05p-20, -0x1.495ea81870e35p-21, -0x1.38d8d4a603d11p-22, 0.0};
inline constexpr ir::Table kScaledTail16F64C3{"scaled_tail.c3", kScaledTail16F64C3Entries};
inline constexpr std::array kScaledTail16F64C4Entries{
    0x1.00000002b79adp-4,  0x1.f051d3fb885bap-7,  0x1.2bae71d86086ap-8,  0x1.a2e58d6c296eep-10,
    0x1.bcac3bddf9112p-12, 0x1.b1f8d1cd4e679p-14, 0x1.1bbbda53fb8c5p-15, 0x1.b61215bafb977p-17,
    0x1.0f63819aa85a5p-18, 0x1.36c85f930f08ep-20, 0x1.d041faabe77ffp-22, 0x1.8e43ffbcfab5ep-23,
    0x1.1663ad9031a52p-24, 0x1.7204d7fedb95cp-26, 0x1.2409c9e23d6b4p-27, 0.0};
inline constexpr ir::Table kScaledTail16F64C4{"scaled_tail.c4", kScaledTail16F64C4Entries};
inline constexpr std::array kScaledTail16F64C5Entries{
    -0x1.b3c059e7d6896p-6,  -0x1.688e5077a9b24p-8,  -0x1.7690e03dbcac6p-10, -0x1.c4cf9f2562061p-12,
    -0x1.897679dcd7516p-14, -0x1.3089b2ab60b01p-16, -0x1.47867fb7e8ae6p-18, -0x1.a963b8c188525p-20,
    -0x1.a7526bd0adefcp-22, -0x1.7d840d6b37c0dp-24, -0x1.d69e75fc12e45p-26, -0x1.55ff39d3244bbp-27,
    -0x1.84960262b74dfp-29, -0x1.9f2d6e1ac9b34p-31, -0x1.106215004f24cp-32, 0.0};
inline constexpr ir::Table kScaledTail16F64C5{"scaled_tail.c5", kScaledTail16F64C5Entries};
inline constexpr std::array kScaledTail16F64C6Entries{
    0x1.555579fdd17a1p-7,  0x1.e88faaf743c0fp-10, 0x1.b9bede6973c5cp-12, 0x1.d2941fd6165afp-14,
    0x1.4fe3becad2f6p-16,  0x1.a0ebe4616950ap-19, 0x1.7361159f0ea5bp-21, 0x1.97abea36b9ed1p-23,
    0x1.47421f211f703p-25, 0x1.d1b9f76a2751dp-28, 0x1.db37de4c3cceap-30, 0x1.24da7ac9626eap-31,
    0x1.0eb19d649b4bdp-33, 0x1.d147e373d3921p-36, 0x1.fbac62ab254c1p-38, 0.0};
inline constexpr ir::Table kScaledTail16F64C6{"scaled_tail.c6", kScaledTail16F64C6Entries};
inline constexpr std::array kScaledTail16F64C7Entries{
    -0x1.f2069d37e74abp-9,  -0x1.377bc87840377p-11, -0x1.eedbf84a7ac41p-14, -0x1.cc7da198f4cbfp-16,
    -0x1.15731d0ee4bbdp-18, -0x1.16cd6bf874251p-21, -0x1.9dfc892c13478p-24, -0x1.81c25478162e1p-26,
    -0x1.f5a79167a2368p-29, -0x1.1ab25c786fc55p-31, -0x1.de05f664b282ap-34, -0x1.f4256e3a40d47p-36,
    -0x1.786f832146282p-38, -0x1.04663f3a39fc2p-40, -0x1.d8b54ed222d2ap-43, 0.0};
inline constexpr ir::Table kScaledTail16F64C7{"scaled_tail.c7", kScaledTail16F64C7Entries};
inline constexpr std::array kScaledTail16F64C8Entries{
    0x1.55b1b095c71f8p-10, 0x1.78578c267c687p-13, 0x1.08acf5d1651e5p-15, 0x1.b505ff4a8439fp-18,
    0x1.bc9850efb4346p-21, 0x1.6cc22a8cd3dfbp-24, 0x1.c604f24918f27p-27, 0x1.68926cbb65e6ap-29,
    0x1.7d47410d39161p-32, 0x1.5555988c72f5fp-35, 0x1.df05e7940c74cp-38, 0x1.a9e5e88cc621cp-40,
    0x1.0541ed42185d5p-42, 0x1.231e70db47481p-45, 0x1.b7c7c201b7606p-48, 0.0};
inline constexpr ir::Table kScaledTail16F64C8{"scaled_tail.c8", kScaledTail16F64C8Entries};
inline constexpr std::array kScaledTail16F64C9Entries{
    -0x1.c21d5153083c9p-12, -0x1.b13a8ac9f1b11p-15, -0x1.0f8258c839457p-17, -0x1.901daea3ba90bp-20,
    -0x1.5a425206acf14p-23, -0x1.d3600a0403927p-27, -0x1.ea34f508e798bp-30, -0x1.4d0ba5a7e7c23p-32,
    -0x1.1f6d241cf4895p-35, -0x1.99efdba1f6d82p-39, -0x1.de395434e87f3p-42, -0x1.69b000bc891e2p-44,
    -0x1.69fabe57ca59cp-47, -0x1.4511ea47142b7p-50, -0x1.98cefcc1f60dap-53, 0.0};
inline constexpr ir::Table kScaledTail16F64C9{"scaled_tail.c9", kScaledTail16F64C9Entries};
inline constexpr std::array kScaledTail16F64C10Entries{
    0x1.466ba1502f21cp-13, 0x1.dd46ebaf057dfp-17, 0x1.0c04d8625ebebp-19, 0x1.6267d2c131ed5p-22,
    0x1.069bc390e10b4p-25, 0x1.259105e7db13fp-29, 0x1.04b266eb8c5c5p-32, 0x1.2fee96ff1d18cp-35,
    0x1.adde4db8e82c4p-39, 0x1.e9b7f8579d55fp-43, 0x1.db8b908b6cdbdp-46, 0x1.3359223f3be6fp-48,
    0x1.f499fe968eee7p-52, 0x1.6a83ac50f7a09p-55, 0x1.7bfa47cbe5188p-58, 0.0};
inline constexpr ir::Table kScaledTail16F64C10{"scaled_tail.c10", kScaledTail16F64C10Entries};
inline constexpr std::array kScaledTail16F64C11Entries{
    -0x1.a545b70eaca02p-14, -0x1.f8eb873bca338p-19, -0x1.feb766944581ep-22, -0x1.30602e968dee6p-24,
    -0x1.83ec0de7b4d31p-28, -0x1.69a2e856bfd7cp-32, -0x1.11247d899b815p-35, -0x1.12e0e9d07c435p-38,
    -0x1.3e692f974debp-42,  -0x1.22d12d5fa29fap-46, -0x1.d751cd82647f3p-50, -0x1.02db3c24b5549p-52,
    -0x1.590d0b91da458p-56, -0x1.93cfe794abf3bp-60, -0x1.60307d44ab7eep-63, 0.0};
inline constexpr ir::Table kScaledTail16F64C11{"scaled_tail.c11", kScaledTail16F64C11Entries};
inline constexpr std::array kScaledTail16F64C12Entries{
    0x1.c9da110f47004p-14, 0x1.01b966a09b2aep-20, 0x1.da57cb05ca382p-24, 0x1.f5b3b4948d0dp-27,
    0x1.17f2d6150043ep-30, 0x1.b5663bb449ffcp-35, 0x1.1a67f12825fbcp-38, 0x1.03f2be1203222p-41,
    0x1.d5851a8dcd017p-46, 0x1.589485dfee785p-50, 0x1.da911587d2801p-54, 0x1.09f2491dbafc9p-57,
    0x1.db8dd89804cacp-61, 0x1.c4206c7ed2bb8p-65, 0x1.2f68be32668a4p-68, 0.0};
inline constexpr ir::Table kScaledTail16F64C12{"scaled_tail.c12", kScaledTail16F64C12Entries};
inline constexpr std::array kScaledTail16F64C13Entries{
    -0x1.8a930e56deaep-14,  -0x1.04b71f2f021cdp-22, -0x1.aeb7a1ae548dfp-26, -0x1.9c86ff21790dep-29,
    -0x1.a3ced4eed8ec8p-33, -0x1.0f6612b26817cp-37, -0x1.2b4e8870ed038p-41, -0x1.a0f761d3185aep-45,
    -0x1.6d85de90ddc7dp-49, -0x1.a5ab2fcefa6bcp-54, -0x1.d291483d073c5p-58, -0x1.69798450988dp-61,
    -0x1.5ac787496c5c2p-65, -0x1.ff8455089c4e2p-70, -0x1.38e4844edac92p-73, 0.0};
inline constexpr ir::Table kScaledTail16F64C13{"scaled_tail.c13", kScaledTail16F64C13Entries};
inline constexpr std::array kScaledTail16F64C14Entries{
    0x1.4022af86b5757p-15, 0x1.df51aacae5b0bp-25, 0x1.065741db59c3ap-28, 0x1.09c6a5a9c2ca7p-30,
    0x1.28814dd720f68p-35, 0x1.45efaf6f30841p-40, 0x1.2ea6a874db48cp-44, -0x1.2a228074800adp-47,
    0x1.0319127f6b12p-52,  0x1.d69af7448ee29p-58, 0x1.3177aa1fd1cefp-63, 0x1.72c6703898073p-61,
    0x1.dc6d68b9e6553p-70, 0x1.d338848237123p-75, 0x1.080345cd09d66p-76, 0.0};
inline constexpr ir::Table kScaledTail16F64C14{"scaled_tail.c14", kScaledTail16F64C14Entries};
inline constexpr std::array kScaledTail16F64Columns{
    &kScaledTail16F64C0,  &kScaledTail16F64C1,  &kScaledTail16F64C2,  &kScaledTail16F64C3,
    &kScaledTail16F64C4,  &kScaledTail16F64C5,  &kScaledTail16F64C6,  &kScaledTail16F64C7,
    &kScaledTail16F64C8,  &kScaledTail16F64C9,  &kScaledTail16F64C10, &kScaledTail16F64C11,
    &kScaledTail16F64C12, &kScaledTail16F64C13, &kScaledTail16F64C14};
inline constexpr Piecewise kScaledTail16F64{.limit = 0x1.28p5,
                                            .slope = 0x1.648p-1,
                                            .offset = 0x1.2p1,
                                            .index_shift = 50,
                                            .center = &kScaledTail16F64Center,
                                            .columns = kScaledTail16F64Columns};

}  // namespace shapejit::math
