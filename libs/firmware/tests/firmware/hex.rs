use rigd_firmware::{Foreign, Format, Image, Problem};

use crate::contents;

pub const TWO_PARTS: &str = ":020000040800F2\n:04000000DEADBEEFC4\n:020004000102F7\n\
                             :02100000AABB89\n:0400000508000001EE\n:00000001FF\n";

fn parse(text: impl AsRef<[u8]>) -> Result<Image, Problem> {
    Image::parse(text.as_ref(), Format::Hex, None)
}

#[test]
fn a_gap_stays_a_gap() {
    assert_eq!(
        contents(&parse(TWO_PARTS).unwrap()),
        [(0x0800_0000, &[0xde, 0xad, 0xbe, 0xef, 1, 2][..]), (0x0800_1000, &[0xaa, 0xbb])]
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let utf16 = format!("\u{feff}{TWO_PARTS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        TWO_PARTS.replace('\n', "\r\n"),
        TWO_PARTS.replace('\n', "\r"),
        TWO_PARTS.replace('\n', " \n\n\t"),
        TWO_PARTS.to_lowercase(),
        TWO_PARTS.trim_end().to_owned(),
        format!("\u{feff}\n{TWO_PARTS}\x1a"),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(Format::of(&bytes), Format::Hex, "{bytes:?}");
        assert_eq!(parse(&bytes), parse(TWO_PARTS), "{bytes:?}");
    }
}

#[test]
fn a_refusal_names_the_line() {
    for (text, expected) in [
        (
            TWO_PARTS.replace("0102F7", "0103F7"),
            "line 3 has the checksum F7, and its bytes give F6",
        ),
        (TWO_PARTS.replace(":00000001FF\n", ""), "stops at line 5 without an end record"),
        (TWO_PARTS.repeat(2), "line 7 comes after the end record of line 6"),
        (format!("Door firmware\n{TWO_PARTS}"), "line 1 is no valid Intel HEX record"),
        (":00000001FF\n".to_owned(), "nothing to load"),
    ] {
        assert_eq!(Format::of(text.as_bytes()), Format::Hex);
        let problem = parse(text).unwrap_err().to_string();
        assert!(problem.contains(expected), "{problem}");
    }
}

#[test]
fn records_may_repeat_each_other_but_not_contradict() {
    let repeated = parse(":020001000203F8\n:020000000102FB\n:00000001FF").unwrap();
    assert_eq!(contents(&repeated), [(0, &[1, 2, 3][..])]);
    let contradicted = parse(":020001000903F1\n:020000000102FB\n:00000001FF");
    assert_eq!(contradicted, Err(Problem::Overlap { address: 1 }));
}

#[test]
fn an_offset_wraps_in_a_segment_and_carries_on_in_linear_addresses() {
    let data = ":02FFFF000102FD\n:00000001FF";
    let segmented = parse(format!(":020000021000EC\n{data}")).unwrap();
    assert_eq!(contents(&segmented), [(0x1_0000, &[2][..]), (0x1_ffff, &[1])]);
    let linear = parse(format!(":020000040001F9\n{data}")).unwrap();
    assert_eq!(contents(&linear), [(0x1_ffff, &[1, 2][..])]);
}

#[test]
fn records_of_other_formats_are_never_taken_for_a_raw_binary() {
    let as_binary = |bytes: &[u8]| Image::parse(bytes, Format::Bin, Some(0x1000));
    let records = "S10B10000102030405060708C0\r\nS9031000EC\r\n";
    let utf16 = format!("\u{feff}{records}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [(Vec<u8>, _); 7] = [
        (records.into(), Foreign::SRecords),
        (utf16, Foreign::SRecords),
        (format!("{}{records}", "; licence\n".repeat(200)).into(), Foreign::SRecords),
        (b"@F000\n31 40 00 03\nq\n".into(), Foreign::TiTxt),
        (b"UF2\nWQ]\x9e\0\0\0\0".into(), Foreign::Uf2),
        (b"version https://git-lfs.github.com/spec/v1\n".into(), Foreign::LfsPointer),
        (b"<!DOCTYPE html>\n<title>404</title>".into(), Foreign::WebPage),
    ];
    for (bytes, foreign) in files {
        assert_eq!(as_binary(&bytes), Err(Problem::Foreign(foreign)));
    }
    assert_eq!(as_binary(format!("\0@\0 \n{records}").as_bytes()).unwrap().size(), 45);
}
