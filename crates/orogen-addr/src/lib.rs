//! Addresses of modules, resources and providers, as users and state files write them.
