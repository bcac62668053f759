//! Reports of a run: JUnit, CTRF, JSON and HTML.
