//! The cases of `unique`, for every element type.

use graph_core::Number;
use graph_sampling::{Backend, Element, ops};
use half::{bf16, f16};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use test_support::{from_bits, host};

use crate::json::{Outcome, array, parse};

pub fn run(backend: &impl Backend, input: &Value) -> Outcome {
    let values = &input["values"];
    match input["dtype"].as_str().expect("a type's name") {
        "bool" => plain::<bool>(backend, values),
        "i8" => plain::<i8>(backend, values),
        "i16" => plain::<i16>(backend, values),
        "i32" => plain::<i32>(backend, values),
        "i64" => plain::<i64>(backend, values),
        "u8" => plain::<u8>(backend, values),
        "u16" => plain::<u16>(backend, values),
        "u32" => plain::<u32>(backend, values),
        "u64" => plain::<u64>(backend, values),
        "f16" => hex::<f16>(backend, values),
        "bf16" => hex::<bf16>(backend, values),
        "f32" => hex::<f32>(backend, values),
        "f64" => hex::<f64>(backend, values),
        other => panic!("no such type: {other}"),
    }
}

fn plain<T: Element + Serialize + DeserializeOwned>(
    backend: &impl Backend,
    values: &Value,
) -> Outcome {
    unique(backend, parse(values)?, |value: T| json!(value))
}

fn hex<T: Number>(backend: &impl Backend, values: &Value) -> Outcome {
    let read = |text: &String| u64::from_str_radix(&text[2..], 16).expect("a bit pattern");
    let bits: Vec<_> = parse::<Vec<String>>(values)?.iter().map(read).collect();
    let digits = 2 * size_of::<T>();
    let write = |value: T| json!(format!("0x{:0digits$x}", value.bits()));
    unique(backend, from_bits(&bits), write)
}

fn unique<T: Element>(
    backend: &impl Backend,
    values: Vec<T>,
    write: impl Fn(T) -> Value,
) -> Outcome {
    let unique = ops::unique(backend, &values)?;
    assert_eq!(ops::count_unique(backend, values)?, unique.values().len());
    Ok(json!({
        "values": host(unique.values()).into_iter().map(write).collect::<Value>(),
        "inverse": array(unique.inverse()),
        "counts": array(&unique.counts(backend)?),
    }))
}
