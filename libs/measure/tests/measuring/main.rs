mod limits;
mod sweeps;
