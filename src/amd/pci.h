/* Whose GPUs are on the PCI bus, whether or not a driver runs them. */
#ifndef WSG_AMD_PCI_H
#define WSG_AMD_PCI_H

struct wsg_pci_gpus {
    unsigned amd, nvidia;
};

struct wsg_pci_gpus wsg_pci_gpus_count(const char *root);

#endif
