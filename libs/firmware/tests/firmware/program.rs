use rigd_firmware::program::{LineProblem, Program, Snapshot, Symbol};

pub const DEBUGGEE: &[u8] = include_bytes!("../fixtures/debuggee.elf");
const SOURCE: &str = include_str!("../fixtures/debuggee.c");

fn line_of(text: &str) -> u32 {
    SOURCE.lines().position(|line| line.contains(text)).unwrap() as u32 + 1
}

fn only<'p>(program: &'p Program<'_>, name: &str) -> &'p Symbol {
    let [symbol] = program.symbols_named(name)[..] else { panic!("{name} is not one symbol") };
    symbol
}

#[test]
fn a_symbol_is_found_as_the_source_names_it() {
    let program = Program::parse(DEBUGGEE).unwrap();
    assert_eq!(only(&program, "calls").name, "calls.0");
    assert_eq!(only(&program, "main").address % 2, 0);
    assert_eq!(program.symbols_named("up_buffer").len(), 2);
    assert_eq!(only(&program, "debuggee.c::up_buffer").size, 2);
    assert_eq!(only(&program, "board.c::up_buffer").size, 1024);
}

#[test]
fn a_line_has_an_address_in_each_function_that_inlines_it() {
    let program = Program::parse(DEBUGGEE).unwrap();
    let line = line_of("inlined twice");
    for file in ["debuggee.c", "./fixtures/debuggee.c", r"fixtures\debuggee.c", "/my/debuggee.c"] {
        let addresses = program.addresses_of_line(file, line).unwrap();
        let functions = addresses.iter().map(|&address| {
            Vec::from_iter(
                program.places_at(address).into_iter().filter_map(|place| place.function),
            )
        });
        assert_eq!(Vec::from_iter(functions), [["peek", "healthy"], ["peek", "misaligned"]]);
    }
    for file in ["gee.c", "other/debuggee.c"] {
        assert!(matches!(program.addresses_of_line(file, line), Err(LineProblem::NoSuchFile(_))));
    }
    let past_the_end = program.addresses_of_line("debuggee.c", 1000);
    assert!(matches!(past_the_end, Err(LineProblem::NoCode { .. })));
}

#[test]
fn code_that_the_linker_dropped_does_not_hide_the_code_near_address_zero() {
    let program = Program::parse(DEBUGGEE).unwrap();
    let healthy = only(&program, "healthy").address;
    let next_with_code = program.addresses_of_line("debuggee.c", line_of("\"dropped\"")).unwrap();
    assert_eq!(next_with_code, [healthy]);
    for symbol in
        program.symbols().iter().filter(|symbol| symbol.address < 0x200 && symbol.size > 0)
    {
        let place = program.places_at(symbol.address).pop().unwrap();
        assert!(symbol.name == "vectors" || place.function.as_ref() == Some(&symbol.name));
        assert_ne!(place.line, Some(line_of("\"dropped\"")), "{}", symbol.name);
    }
}

/// At the entry of the handler, after a thread with floating-point state has faulted in
/// `misaligned`.
pub fn faulted(program: &Program<'_>) -> Snapshot {
    let [handler, misaligned, thread] = ["HardFault_Handler", "misaligned", "thread"]
        .map(|name| only(program, name).address as u32);
    let stacked = [7, 0, 0, 0, 0, 0, misaligned + 2, 0x0100_0200];
    let stack = [&stacked[..], &[0; 18], &[0], &[4, 5, thread + 11], &[4, 0]].concat();
    Snapshot {
        pc: handler.into(),
        registers: [(13, 0x2000_3000), (14, 0xffff_ffed)].into(),
        xpsr: Some(0x0100_0003),
        process_stack: Some(0x2000_1000),
        memory: vec![(0x2000_1000, stack.iter().flat_map(|word| word.to_le_bytes()).collect())],
    }
}

#[test]
fn a_backtrace_crosses_a_padded_floating_point_frame_on_the_process_stack() {
    let program = Program::parse(DEBUGGEE).unwrap();
    let mut core = faulted(&program);
    let trace = program.backtrace(core.clone());
    let frames = trace.frames[1..].iter().map(|frame| {
        (frame.place.function.as_deref().unwrap(), frame.place.line.unwrap(), frame.interrupted_by)
    });
    assert_eq!(
        Vec::from_iter(frames),
        [
            ("peek", line_of("inlined twice"), Some(3)),
            ("misaligned", line_of("faults */"), None),
            ("thread", line_of("in a thread"), None)
        ]
    );
    assert!(!trace.truncated);
    let registers = trace.interrupted.unwrap().registers;
    assert_eq!((registers[&0], registers[&13]), (7, 0x2000_1000 + 27 * 4));

    core.memory[0].1.truncate(40);
    assert!(program.backtrace(core).truncated);
}
