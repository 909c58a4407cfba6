# The types of parlearn._core, a file for each family.
