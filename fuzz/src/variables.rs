//! Debug information, the paths of variables, and SVD files.

use std::rc::Rc;
use std::sync::LazyLock;

use rigd_firmware::program::{Program, Snapshot};
use rigd_firmware::variables::{Inspection, Peripherals, Read, Scope};

const ELF: &[u8] = include_bytes!("../../libs/firmware/tests/fixtures/typed/c-gcc-5.elf");
const ALLOWED: [&str; 4] = ["leak", "first", "message", "cfg.limits"];

/// Reads `paths` from a chip whose every word points into its RAM. Returns what was read.
fn inspect(
    program: &Program<'_>,
    scope: &Scope,
    svd: Option<Rc<Peripherals>>,
    paths: &[&str],
) -> Vec<Read> {
    let reads = std::cell::RefCell::new(Vec::new());
    let chip = |read: Read| {
        reads.borrow_mut().push(read);
        let bytes =
            (0..read.size).map(|at| [0x90, 0, 0, 0x20][read.address.wrapping_add(at) as usize % 4]);
        Ok(bytes.collect())
    };
    if let Ok(inspection) = Inspection::new(program, scope, &|| Ok(svd.clone()), &chip) {
        let _ = inspection.locals();
        for path in paths {
            let _ = inspection.read(path, 0).map(|read| inspection.reread(&read.variable));
        }
    }
    reads.into_inner()
}

fn running() -> Scope {
    Scope {
        max_size: 1 << 20,
        memory: vec![0..0x4_0000, 0x2000_0000..0x2000_4000],
        ..Scope::default()
    }
}

/// Reads some symbols of an ELF, and the locals in the middle of some of its functions.
pub fn debug_info(bytes: &[u8]) {
    let Ok(program) = Program::parse(bytes) else { return };
    for symbol in program.symbols().iter().filter(|symbol| symbol.size > 0).take(48) {
        let registers = (0..15).map(|number| (number, 0x2000_1000)).collect();
        let pc = symbol.address.wrapping_add(symbol.size / 2);
        let core = Some(Snapshot { pc, registers, ..Snapshot::default() });
        inspect(&program, &Scope { core, ..running() }, None, &[&symbol.name]);
    }
}

/// No path reads anything but what the list has.
pub fn variable_path(bytes: &[u8]) {
    static SCOPE: LazyLock<Scope> =
        LazyLock::new(|| Scope { allowed: Some(ALLOWED.map(str::to_owned).into()), ..running() });
    let program = Program::parse(ELF).expect("it is a fixture");
    let roots =
        ["leak", "first", "message", "cfg"].map(|name| program.symbols_named(name)[0].extent());
    for Read { address, size, .. } in
        inspect(&program, &SCOPE, None, &[&String::from_utf8_lossy(bytes)])
    {
        assert!(roots.iter().any(|root| root.start <= address && address + size <= root.end));
    }
}

pub fn svd(bytes: &[u8]) {
    let Ok(peripherals) = Peripherals::parse(&String::from_utf8_lossy(bytes)) else { return };
    let program = Program::parse(ELF).expect("it is a fixture");
    inspect(
        &program,
        &running(),
        Some(peripherals.into()),
        &["UART0", "UART1.ENABLE", "UART0.ENABLE.SPARE"],
    );
}
