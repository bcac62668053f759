//! The toolset `bus`: the waiting and the I/O around `rigd_bus`.

mod audit;
mod load;
mod paced;
mod replay;
