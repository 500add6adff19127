"""Times anyorder beside its peers. `scripts/bench` sets up the tools and runs this."""
