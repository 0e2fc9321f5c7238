//! Sources, sinks and the one loop that joins them.
