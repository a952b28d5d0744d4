"""The guidebook snapshot: model-written tables, turned into facts about the entities of the world snapshot."""
