"""The target mixture of Klami 2010, section 3. docs/targets.md has the model and its decisions.

    fit = fitting.fit_targets([ViewingData("ann", "cup", fixations), ...], Size(1024, 768))

`settings`, `looks` and `fit` are light to import. The other modules load Numba.
"""
