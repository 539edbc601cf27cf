"""The online mixture of context, match and skip models over a finite alphabet.

The experts are a logistic mixing network (prior 1/2), the uniform distribution (1/4) and
Krichevsky–Trofimov estimators of order 0 to 3. After symbol t, a share 1/(t + 3)² of the weight
returns to the prior, so the code length is at most log₂(1/prior) + 0.5 bits above any expert's.
Unlike CTW, the network is not an exact mixture and cannot undo an update.
"""
