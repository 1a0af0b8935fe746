//! What a Team does while a provider does not serve it.
