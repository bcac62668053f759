//! The toolset `bus`: the waiting and the I/O around `rigd_bus`.

mod audit;
mod load;
mod paced;
mod replay;

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.expect("a panic ends the process")
}
