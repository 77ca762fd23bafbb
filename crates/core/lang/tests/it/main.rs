mod blocks;
mod constraints;
mod errors;
mod fixture;
mod hoisting;
mod limits;
mod recorded;
mod tfvars;
