// The reduce family, on top of rows.wgsl.

// Of the latest REDUCE.
var<private> row_total: Total;

// A float32's key is a u32 in the same order. The NaNs lie beyond both infinities, and turning the
// keys by their number brings them all round to the end that wins.
const NANS_OF_ONE_SIGN = 0x7fffffu;

fn key_of(bits: u32) -> u32 { return bits ^ (u32(i32(bits) >> 31u) | SIGN_BIT); }
fn value_of(key: u32) -> u32 { return key ^ (u32(i32(~key) >> 31u) | SIGN_BIT); }

fn key_for_max(bits: u32) -> u32 { return key_of(bits) - NANS_OF_ONE_SIGN; }
fn key_for_min(bits: u32) -> u32 { return key_of(bits) + NANS_OF_ONE_SIGN; }
fn value_of_max(key: u32) -> u32 { return value_of(key + NANS_OF_ONE_SIGN); }
fn value_of_min(key: u32) -> u32 { return value_of(key - NANS_OF_ONE_SIGN); }
