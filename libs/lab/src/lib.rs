//! What the members of a lab share: keys, subjects, messages and the tunnel.
