//! Telling whether two units are the same.

/// One way to write a unit, whichever of the usual ways it was written in.
fn spelling(unit: &str) -> String {
    let unit = unit.trim().replace(['µ', 'μ'], "u").replace(['\u{3a9}', '\u{2126}'], "ohm");
    let unit = unit.replace("Ohm", "ohm").replace("ohms", "ohm").replace('°', "deg");
    if unit == "percent" { "%".to_owned() } else { unit }
}

/// Nothing is converted, and letter case counts: mV is not MV.
pub fn same_unit(a: &str, b: &str) -> bool {
    spelling(a) == spelling(b)
}
