//! Tests through the real binary and the real page, in one test executable.

#![cfg(test)]

mod adapters;
mod browser;
mod eval;
mod framing;
mod hub;
mod invariance;
mod merge;
mod models;
mod parity;
mod reference;
mod reproduce;
mod scale;
mod score;
mod serve;
mod support;
mod text;
mod train;
mod vote;
