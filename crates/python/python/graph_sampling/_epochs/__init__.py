"""What all loaders for torch share: inputs, their order, ranks, random seeds and resuming."""
