//! Implements Service: log-in, permissions and views.
