//! Leaves a parameter out of the key while it has its default value, so that older pins stay valid.

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
