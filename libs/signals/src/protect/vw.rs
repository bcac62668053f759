//! The data ids of Volkswagen's MQB and MEB messages, as the opendbc project has found them.

/// There is one for each value of the counter, or one for all.
pub(super) fn data_ids(id: u32) -> Option<Vec<u8>> {
    let all = |ids: u128| ids.to_be_bytes().to_vec();
    Some(match id {
        0x040 => vec![0x40],
        0x086 => vec![0x86],
        0x09f => vec![0xf5],
        0x0ad => all(0x3f6939dc_94f91464_d86a34ce_a255b52c),
        0x0db => all(0x09faca8e_62d5d1f0_31a0afda_4d1a0a97),
        0x0fc | 0x10b => all(0x775ca089_4b7cbbd6_1f6c4ff6_202b43dd),
        0x0fd => all(0xb4eff849_1ee5c2c0_97193cc9_f198d661),
        0x101 => vec![0xaa],
        0x102 => all(0xd712857e_0b34fa16_7a252d8f_048e5d35),
        0x106 => vec![0x07],
        0x116 => vec![0xac],
        0x117 => vec![0x16],
        0x120 => all(0xc4e24fe4_f82f5681_9fe58344_053f97df),
        0x121 => all(0xe965ae6b_7b35e55f_4ec786a2_bbddebb4),
        0x122 => all(0x377df3a9_18466d4d_3d71929c_e53210b9),
        0x126 => vec![0xda],
        0x12b => all(0x6a38b427_22efe1bb_f8808449_c79e1e2b),
        0x12e => all(0xf8e597c9_d6074721_66ddcf6f_a1947463),
        0x139 => all(0xed031c13_c623787a_8b401451_bf6832ba),
        0x13d => all(0x20ca68d5_1b31e2da_080ad4de_9ce4355b),
        0x14c => all(0x16355915_9a2a97b8_0e4e30cc_b30701ad),
        0x14d => all(0x1a658196_c0df1192_d361c695_8c2921b5),
        0x187 => all(0x7fed17c2_7ceb4421_01fadb15_4a6b2305),
        0x1a4 => all(0x69bb54e6_4e468d7b_ea87e9b3_63cef8bf),
        0x1ab => all(0x13219b6a_9a62d465_18f1ab16_3289e726),
        0x1f0 => all(0x2f3c2260_18eb6376_c5910f27_34047f02),
        0x20a => all(0x9de836a1_ca3b1d33_e0d5bb5f_ae3c319f),
        0x26b => all(0xceccbd69_a13c1876_0f04f23a_93241951),
        0x30c => vec![0x0f],
        0x30f => vec![0x0c],
        0x324 => vec![0x27],
        0x3be => all(0x1f28c685_e6f8b019_5b643521_e4f79c24),
        0x3c0 => vec![0xc3],
        0x3d5 => all(0xc539c7f9_92d824ce_f1b57ac4_bc60e3d1),
        0x65d => all(0xacb3abeb_7ae13bf7_73ba7c9e_065f02d9),
        _ => return None,
    })
}
