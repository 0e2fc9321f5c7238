//! Expressions, through the public API.

mod damaged;
mod dates;
mod fuzz;
mod generator;
mod limits;
mod logic;
mod mistakes;
mod numbers;
mod postgres;
mod sample;
mod text;
mod untyped;
