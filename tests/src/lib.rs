//! Tests through the real binary and the real page, in one test executable.

#![cfg(test)]

mod adapters;
mod browser;
mod hub;
mod invariance;
mod models;
mod parity;
mod reference;
mod score;
mod serve;
mod support;
mod train;
mod vote;
