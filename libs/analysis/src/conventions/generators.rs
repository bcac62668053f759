//! The names that cantools, coderdbc, dbcc and Simulink give to what they generate.

use rigd_base::contract::Direction::{self, Input, Output};

/// The direction of cantools' `PREFIX_MESSAGE_pack` or `_unpack`, and the name before the verb.
pub fn packer(name: &str) -> Option<(Direction, &str)> {
    let unpack = name.strip_suffix("_unpack").map(|stem| (Input, stem));
    unpack.or(name.strip_suffix("_pack").map(|stem| (Output, stem)))
}

/// The direction of coderdbc's `Pack_MESSAGE_DBC` and `Unpack_`, which take a `MESSAGE_t`.
pub fn packer_of(name: &str, type_name: &str) -> Option<Direction> {
    let (verb, rest) = name.split_once('_')?;
    let direction = [("Unpack", Input), ("Pack", Output)].iter().find(|known| known.0 == verb)?.1;
    rest.strip_prefix(type_name.strip_suffix("_t")?)?.starts_with('_').then_some(direction)
}

/// The direction of cantools' `PREFIX_MESSAGE_SIGNAL_decode`, of dbcc's `decode_can_0x123_SIGNAL`
/// or of their opposites, and the rest of the name.
pub fn codec(name: &str) -> Option<(Direction, &str)> {
    [("decode", Input), ("encode", Output)].into_iter().find_map(|(verb, direction)| {
        let after = name.strip_prefix(verb).filter(|rest| rest.starts_with("_can_0x"));
        let before = || name.strip_suffix(verb)?.strip_suffix('_');
        Some((direction, after.or_else(before)?))
    })
}

/// Whether it is dbcc's, whose functions all take the one struct of all messages.
pub fn is_of_dbcc(name: &str, type_name: &str) -> bool {
    let verbs = ["pack_", "unpack_", "print_", "encode_", "decode_"];
    type_name.starts_with("can_obj_") && verbs.iter().any(|verb| name.starts_with(verb))
}

/// Whether a variable holds a model's inports or its outports, going by its name and its type's.
pub fn model_ports(names: &str) -> Option<Direction> {
    names.split(' ').find_map(|name| {
        let is = |letter: &str, whole: &str| {
            let types = [format!("Ext{letter}"), whole.to_owned()];
            name.strip_suffix(letter).is_some_and(|prefix| prefix == "rt" || prefix.ends_with('_'))
                || name.split('_').next().is_some_and(|model| types.iter().any(|own| own == model))
        };
        let inports = is("U", "ExternalInputs").then_some(Input);
        inports.or(is("Y", "ExternalOutputs").then_some(Output))
    })
}

/// The same for its states, block signals and parameters.
pub fn is_inside_model(names: &str) -> bool {
    let variable = names.split(' ').next().unwrap_or_default();
    let part = variable.rsplit_once('_').map(|split| split.1).or(variable.strip_prefix("rt"));
    matches!(part, Some("DW" | "DWork" | "B" | "P" | "ConstB" | "ConstP"))
}
