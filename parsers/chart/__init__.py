"""The HPSG parser (Zhou and Zhao 2019) and its label attention form (Mrini et al. 2020)."""
