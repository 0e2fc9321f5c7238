//! Runs commands so that none outlives its attempt.
