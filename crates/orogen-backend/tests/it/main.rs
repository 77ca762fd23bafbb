mod encryption;
mod fixture;
mod journal;
mod local;
