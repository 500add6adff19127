"""Plain PyTorch versions of the methods beyond SBP. They share no design with the Rust code."""
