//! The real agent programs against a provider that is overloaded, unreachable, limited or refuses the account.
