# A type, with every type that it depends on.

IndividualTypeDescription type_description
IndividualTypeDescription[] referenced_type_descriptions  # sorted by name
