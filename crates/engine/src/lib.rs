//! Carries out the machine's effects.
