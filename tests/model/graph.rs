//! Writes small ONNX files, field by field.

pub const FLOAT: u64 = 1;
pub const UINT8: u64 = 2;
pub const INT8: u64 = 3;

fn varint(value: u64) -> Vec<u8> {
    postcard::to_stdvec(&value).unwrap()
}

fn number(field: u64, value: u64) -> Vec<u8> {
    [varint(field << 3), varint(value)].concat()
}

fn bytes(field: u64, value: impl AsRef<[u8]>) -> Vec<u8> {
    [&varint(field << 3 | 2), &varint(value.as_ref().len() as u64), value.as_ref()].concat()
}

/// A graph whose input is `x`.
pub struct Graph(Vec<u8>);

impl Graph {
    /// A length of 0 is left open.
    pub fn new(datum: u64, shape: &[u64]) -> Self {
        let dimension = |(axis, &length): (usize, &u64)| match length {
            0 => bytes(1, bytes(2, format!("open{axis}"))),
            _ => bytes(1, number(1, length)),
        };
        let shape = Vec::from_iter(shape.iter().enumerate().flat_map(dimension));
        let kind = bytes(1, [number(1, datum), bytes(2, shape)].concat());
        Self(bytes(11, [bytes(1, "x"), bytes(2, kind)].concat()))
    }

    pub fn node(self, operator: &str, inputs: &[&str], output: &str) -> Self {
        self.node_with(operator, inputs, output, &[])
    }

    /// An operator of another domain is written `domain:operator`.
    pub fn node_with(
        mut self,
        operator: &str,
        inputs: &[&str],
        output: &str,
        attributes: &[(&str, u64)],
    ) -> Self {
        let (domain, operator) = operator.split_once(':').unwrap_or(("", operator));
        let mut node = Vec::from_iter(inputs.iter().flat_map(|name| bytes(1, name)));
        node.extend([bytes(2, output), bytes(3, format!("{output}_node"))].concat());
        node.extend([bytes(4, operator), bytes(7, domain)].concat());
        for &(name, value) in attributes {
            node.extend(bytes(5, [bytes(1, name), number(3, value), number(20, 2)].concat()));
        }
        self.0.extend(bytes(1, node));
        self
    }

    pub fn floats(self, name: &str, shape: &[u64], values: &[f32]) -> Self {
        self.raw(name, FLOAT, shape, &Vec::from_iter(values.iter().flat_map(|v| v.to_le_bytes())))
    }

    pub fn raw(mut self, name: &str, datum: u64, shape: &[u64], data: &[u8]) -> Self {
        let shape = shape.iter().flat_map(|&length| number(1, length)).collect();
        self.0.extend(bytes(5, [shape, number(2, datum), bytes(8, name), bytes(9, data)].concat()));
        self
    }

    pub fn file(mut self, outputs: &[&str]) -> Vec<u8> {
        self.0.extend(outputs.iter().flat_map(|name| bytes(12, bytes(1, name))));
        [number(1, 8), bytes(7, self.0), bytes(8, number(2, 13))].concat()
    }
}
