//! Positions in the lists of tasks, buffers and devices. Each has its own type, so that swapping two does not compile.

use serde::{Deserialize, Serialize};

/// Defines an index with the conversions that a `TiVec` needs of its key.
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub usize);

        impl From<usize> for $name {
            #[inline]
            fn from(position: usize) -> Self {
                Self(position)
            }
        }

        impl From<$name> for usize {
            #[inline]
            fn from(id: $name) -> Self {
                id.0
            }
        }
    };
}

index_type! {
    /// A position among a model's tasks.
    TaskId
}

index_type! {
    /// A position among a model's buffers.
    BufferId
}

index_type! {
    /// A position among a platform's devices.
    DeviceId
}

#[cfg(test)]
mod tests {
    use typed_index_collections::TiVec;

    use super::*;

    #[test]
    fn an_id_keys_a_typed_vector_and_is_a_bare_number_in_json() {
        let mut names: TiVec<DeviceId, &str> = vec!["cpu"].into();
        let gpu = names.push_and_get_key("gpu");
        assert_eq!(names[gpu], "gpu");
        assert_eq!(serde_json::to_string(&gpu).unwrap(), "1");
    }
}
