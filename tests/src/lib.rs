//! Tests through the real binary and the real page, in one test executable.

#![cfg(test)]

mod adapters;
mod browser;
mod eval;
mod fit;
mod framing;
mod hub;
mod invariance;
mod merge;
mod models;
mod parity;
mod reference;
mod remedies;
mod reproduce;
mod reproduce_ember;
mod scale;
mod score;
mod selector;
mod serve;
mod share;
mod support;
mod text;
mod train;
mod vote;
