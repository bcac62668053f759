#![cfg_attr(fuzzing, no_main)]

rigd_fuzz::target!(checksum);
