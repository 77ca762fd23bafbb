mod credentials;
mod encryption;
mod faults;
mod fixture;
mod journal;
mod local;
mod postgres;
mod site;
