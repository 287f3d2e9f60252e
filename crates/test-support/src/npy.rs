//! `.npy` files built byte by byte, so that tests can also make broken ones.

/// A file with this header and data. `shape` is a Python tuple, such as `(2, 5)`.
pub fn raw(element: &str, shape: &str, fortran_order: bool, data: &[u8]) -> Vec<u8> {
    let order = if fortran_order { "True" } else { "False" };
    let header =
        format!("{{'descr': '{element}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let length = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), data].concat()
}

/// The bytes of `values` as an integer type, such as `>i2`.
pub fn encode(element: &str, values: &[i64]) -> Vec<u8> {
    let size: usize = element[2..].parse().expect("a type such as <i4");
    let encode = |value: &i64| match &element[..1] {
        ">" => value.to_be_bytes()[8 - size..].to_vec(),
        _ => value.to_le_bytes()[..size].to_vec(),
    };
    values.iter().flat_map(encode).collect()
}

/// A list of integers.
pub fn list(element: &str, values: &[i64]) -> Vec<u8> {
    let shape = format!("({},)", values.len());
    raw(element, &shape, false, &encode(element, values))
}

/// A `[2, E]` array of integers.
pub fn edge_index(element: &str, sources: &[i64], destinations: &[i64]) -> Vec<u8> {
    let data = encode(element, &[sources, destinations].concat());
    raw(element, &format!("(2, {})", sources.len()), false, &data)
}

/// A list of `float32`.
pub fn weights(values: &[f32]) -> Vec<u8> {
    let data: Vec<u8> = values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect();
    raw("<f4", &format!("({},)", values.len()), false, &data)
}
