# Moving boxes between ranks.
