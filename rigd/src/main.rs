#[global_allocator]
static ALLOCATOR: rt_core::heap::Counting = rt_core::heap::Counting;

fn main() -> std::process::ExitCode {
    rigd::process::main()
}
