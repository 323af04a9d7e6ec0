"""A survey as one static page, which opens offline from a copied folder. Python writes the data; `static` draws it."""
