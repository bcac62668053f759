//! What is made from other files, and what must stay in step with them.

mod files;
mod links;
mod tutorials;
