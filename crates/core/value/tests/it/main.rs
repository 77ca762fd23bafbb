mod marks;
mod numbers;
mod round_trips;
mod schemas;
mod wire;
