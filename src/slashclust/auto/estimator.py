"""AutoCluster as a scikit-learn estimator."""

from slashclust.auto.model import AutoModel
from slashclust.estimator import Clusterer


class AutoCluster(AutoModel, Clusterer):
    """Find the clusters in data, with nothing to tune.

    Rows are linked to their neighbours by how many neighbours they share. The links make a tree, which is cut branch
    by branch where a void, a neck or a dip speaks for it.
    Labels do not depend on the order of the rows or on the number of threads.

    Parameters
    ----------
    metric : {"auto", "euclidean", "cosine", "correlation", "jaccard", "haversine", "precomputed"}, default="auto"
        "auto" is Jaccard for booleans, cosine for other sparse input, and Euclidean otherwise. "precomputed" takes a
        square matrix of distances, or a sparse graph of each row's nearest neighbours (40 is ideal).
    n_clusters : int or None, default=None
        Give exactly this many clusters. None leaves it to the data.
    min_cluster_size : int or None, default=None
        The fewest rows in a cluster, in every layer. A smaller one joins the cluster that it touches most, or is
        labelled -1 if it touches none. None is 5, or fewer for under 50 rows.
    random_state : int, RandomState or None, default=0
        Seeds the neighbour search.
    n_jobs : int or None, default=None
        Threads to use; None is all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        From 0, largest cluster first. -1 marks a row that belongs nowhere.
    complete_labels_ : ndarray of shape (n_samples,)
        The same, with each outlier given its nearest cluster. Only rows that the metric cannot measure, such as
        all-zero rows under cosine, stay -1.
    n_clusters_ : int
    names_ : list of str
        By cluster id: the name from `rename` or from examples, or else "".
    stability_ : ndarray
        By cluster id, from 0 to 1: an estimate of the cluster's Jaccard index with its best match in a fit of another
        sample. Under 0.5, it is about as arbitrary as a cut through noise. NaN for an id that is no longer in use.
    probabilities_ : ndarray of shape (n_samples,)
        How far a row's nearest neighbours agree with its label, from 0 (an outlier) to 1.
    outlier_scores_ : ndarray of shape (n_samples,)
        How far a row is from its nearest others, from 0 to 1. A new row that scores over 0.5 is labelled -1.
    exemplars_ : list of ndarray
        For each cluster, the numbers of up to ten typical rows, from different parts of it.
    layers_ : list of ndarray
        Up to eight nested labellings, fine to coarse. ``layers_[layer_]`` is `labels_`.
    layer_ : int
    alternative_layers_ : list of int
        Indices into `layers_` of those that another sample might well give instead.
    linkage_ : ndarray of shape (n_leaves - 1, 4)
        The tree as a SciPy linkage matrix. Its leaves are small groups of rows.
    leaf_labels_ : ndarray of shape (n_samples,)
        Each row's leaf in `linkage_`, or -1 for an outlier.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(600, n_features=20, centers=4, random_state=0)
    >>> AutoCluster().fit(X).n_clusters_
    4
    """
