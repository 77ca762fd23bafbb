#![no_main]
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    orogen_fuzz::run(orogen_fuzz::plan, input);
});
